package trace

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/bailey-forge/bailey/internal/memo"
	"github.com/bailey-forge/bailey/refs/internal/gitexec"
	"github.com/bailey-forge/bailey/refs/object"
)

// LogQuery selects commits as `git log` does.
type LogQuery struct {
	Tip         object.ID
	After       object.ID // if set, the commits that it reaches are left out
	Path        string    // if set, only the commits that changed it
	Follow      bool      // go on through the renames of Path, which is a file
	Skip, Count int
}

// Logged is a commit of a log.
type Logged struct {
	Commit object.ID
	Path   string // with Follow, the file's name in that commit
}

var logs = memo.New[LogQuery](1<<20, func(all []Logged) (size int) {
	for _, l := range all {
		size += 40 + len(l.Path)
	}
	return size
})

// Log lists commits, newest first. Do not change the result.
func (t *Tracer) Log(ctx context.Context, q LogQuery) ([]Logged, error) {
	if q == (LogQuery{Tip: q.Tip, Count: 1}) { // each front page asks this
		return []Logged{{Commit: q.Tip}}, nil
	}
	if err := checkPath(q.Path); err != nil {
		return nil, err
	}
	return logs.Get(q, func() (all []Logged, err error) {
		const mark = "/" // no path starts with one
		// Git's own --skip counts the commits that --follow passes over, so the skipping is done here.
		args := []string{"log", "-z", "--format=" + mark + "%H", "--no-mailmap", "--max-count=" + strconv.Itoa(min(q.Skip, maxNumber)+min(q.Count, maxNumber)), q.Tip.String()}
		var excluded strings.Builder
		if !q.After.IsZero() {
			if err := t.writeBoundary(&excluded, q.Tip, q.After); err != nil {
				return nil, err
			}
			args = append(args, "--stdin")
		}
		if q.Follow && q.Path != "" {
			args = append(args, "--follow", "--name-only")
		}
		if args = append(args, "--"); q.Path != "" {
			args = append(args, q.Path)
		}
		seen := 0
		err = t.records(ctx, gitexec.Command{Args: args, Env: []string{literalPaths}, Stdin: strings.NewReader(excluded.String())}, 0, func(record string) (err error) {
			if name, ok := strings.CutPrefix(record, "\n"); ok && len(all) > 0 {
				all[len(all)-1].Path = name
			} else if hash, ok := strings.CutPrefix(record, mark); ok {
				if seen++; seen > q.Skip {
					all = append(all, Logged{})
					all[len(all)-1].Commit, err = object.ParseID(hash)
				}
			}
			return err
		})
		return all, err
	})
}

// writeBoundary excludes each commit at which the history of tip meets that of after. Given after alone, git would
// trust the dates, which a pusher chooses, to tell it when to stop looking for them.
func (t *Tracer) writeBoundary(w io.Writer, tip, after object.ID) error {
	newer, err := t.src.History().Range(tip, after)
	if err != nil {
		return err
	}
	if len(newer) == 0 {
		fmt.Fprintf(w, "^%s\n", tip)
	}
	seen := map[object.ID]bool{}
	for _, id := range newer { // parents first
		parents, err := t.src.History().Parents(id)
		if err != nil {
			return err
		}
		for _, parent := range parents {
			if !seen[parent] {
				fmt.Fprintf(w, "^%s\n", parent)
			}
		}
		seen[id] = true
	}
	return nil
}

// maxNumber keeps the sum of two counts within git's int.
const maxNumber = 1 << 29
