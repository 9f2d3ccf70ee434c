package code

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/refs/diff"
	"github.com/bailey-forge/bailey/refs/trace"
)

// maxPaths is how many paths may match one query.
const maxPaths = 500_000

func searchOps() []ops.Op {
	return []ops.Op{
		ops.Handle(api.CodeGrepOp, codeGrep, printGrep),
		ops.Handle(api.CodePathsOp, codePaths, view.Table("PATH", func(f api.FilePath) []string { return []string{f.Path} })),
	}
}

func codeGrep(ctx context.Context, c *host.Call, in api.CodeGrep) ([]api.GrepLine, error) {
	commit, err := commitAt(ctx, c.Repo, in.Rev)
	if err != nil {
		return nil, err
	}
	matches, err := c.Repo.Git.Trace.Grep(ctx, trace.GrepQuery{Commit: commit, Pattern: in.Pattern, Regex: in.Regex, IgnoreCase: in.IgnoreCase,
		Path: in.Path, Skip: in.Offset, Count: min(in.Limit, in.MaxLimit())})
	return ops.Each(matches, func(m trace.Match) api.GrepLine {
		if m.Cut > 0 { // perhaps in the middle of a character
			m.Text = strings.ToValidUTF8(m.Text, "")
		}
		text, _ := diff.Decode([]byte(m.Text), "")
		return api.GrepLine{Path: m.Path, Line: m.Line, Text: string(text), Cut: m.Cut}
	}), err
}

func printGrep(w *command.Printer, lines []api.GrepLine) {
	for _, l := range lines {
		w.Block(text.Line(l.Path) + ":" + strconv.Itoa(l.Line) + ":" + strings.TrimSuffix(l.Text, "\r"))
		if l.Cut > 0 {
			w.Line("[%d more bytes on that line]", l.Cut)
		}
	}
}

func codePaths(ctx context.Context, c *host.Call, in api.CodePaths) ([]api.FilePath, error) {
	commit, err := commitAt(ctx, c.Repo, in.Rev)
	if err != nil {
		return nil, err
	}
	type candidate struct {
		path     string
		distance int
	}
	var found []candidate
	query := strings.ToLower(strings.Join(strings.Fields(in.Query), ""))
	err = c.Repo.Git.Trace.Paths(ctx, commit, func(file string) error {
		if d, ok := distance(query, strings.ToLower(file)); ok {
			found = append(found, candidate{file, d})
		}
		if len(found) > maxPaths {
			return fault.New(fault.Limit, "more than %d paths match", maxPaths).Hint("give more of the path")
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if query != "" {
		slices.SortStableFunc(found, func(a, b candidate) int {
			return cmp.Or(cmp.Compare(a.distance, b.distance), cmp.Compare(len(path.Base(a.path)), len(path.Base(b.path))), cmp.Compare(len(a.path), len(b.path)))
		})
	}
	return ops.Each(ops.PageOf(found, in.Page), func(c candidate) api.FilePath { return api.FilePath{Path: c.path} }), nil
}

// distance says how far a path is from what was typed: 0 if its name starts with that, and most if it only has the letters in order.
func distance(query, file string) (_ int, matches bool) {
	name := path.Base(file)
	ways := []bool{strings.HasPrefix(name, query), strings.Contains(name, query), strings.Contains(file, query), hasInOrder(name, query), hasInOrder(file, query)}
	at := slices.Index(ways, true)
	return at, at >= 0
}

func hasInOrder(s, letters string) (found bool) {
	for _, letter := range letters {
		if _, s, found = strings.Cut(s, string(letter)); !found {
			return false
		}
	}
	return true
}
