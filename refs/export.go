package refs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs/internal/gitexec"
	"github.com/bailey-forge/bailey/refs/internal/odb"
	"github.com/bailey-forge/bailey/refs/object"
)

// ObjectsIn is the objects folder of a repository that need not be open.
func ObjectsIn(dir string) string { return filepath.Join(dir, "objects") }

// ShareObjects makes the objects readable by other users, since a root server's sandboxes run as another user.
// The repository's own folder still keeps everyone else out. Objects that enter later are readable from the start.
func (r *Repo) ShareObjects() error {
	if r.shared.Load() {
		return nil
	}
	err := filepath.WalkDir(ObjectsIn(r.dir), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			err = os.Chmod(path, 0o755)
		} else if err == nil {
			err = os.Chmod(path, 0o644)
		}
		if errors.Is(err, fs.ErrNotExist) { // a repack has removed it
			return nil
		}
		return err
	})
	r.shared.Store(err == nil)
	return err
}

// PackNew returns a pack of what the tips reach and the repository lacks, or nil if that is nothing. It is built in memory.
func (q *Quarantine) PackNew(ctx context.Context, withBlobs bool, tips ...object.ID) ([]byte, error) {
	c, err := q.reach(ctx, updatesTo(tips))
	if err != nil {
		return nil, err
	}
	fresh := slices.DeleteFunc(slices.Clone(c.fresh), func(id object.ID) bool {
		return q.repo.objects.Has(id) || (!withBlobs && c.known(id).kind == object.KindBlob)
	})
	if len(fresh) == 0 {
		return nil, nil
	}
	var pack bytes.Buffer
	err = odb.WritePack(&pack, fresh, q.Read)
	return pack.Bytes(), err
}

// Stored lists the repository's objects that a receiver of [Quarantine.PackNew] must have: those among the tips, and those
// that new objects point to. Tags count as commits.
func (q *Quarantine) Stored(ctx context.Context, tips ...object.ID) (commits, others []object.ID, err error) {
	c, err := q.reach(ctx, updatesTo(tips))
	if err != nil {
		return nil, nil, err
	}
	for _, seen := range []map[object.ID]reached{c.seen, c.earlier} {
		for id, found := range seen {
			switch {
			case !q.repo.objects.Has(id):
			case found.kind == object.KindTree || found.kind == object.KindBlob:
				others = append(others, id)
			default:
				commits = append(commits, id)
			}
		}
	}
	return commits, others, nil
}

func updatesTo(tips []object.ID) (updates []Update) {
	for _, tip := range tips {
		if tip != object.EmptyTree { // which every git knows
			updates = append(updates, Update{New: tip})
		}
	}
	return updates
}

// UploadPack runs `git upload-pack` for negotiation and packing. In protocol version 2 it answers one
// command. In version 0 it first advertises refs from the disk, unless it is stateless, as over HTTP.
// It returns when git is done, even if a read of in is still waiting.
func (r *Repo) UploadPack(ctx context.Context, version int, stateless bool, in io.Reader, out io.Writer) error {
	gitEnd, ourEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer gitEnd.Close()
	go func() {
		_, _ = io.Copy(ourEnd, in) // git reports a request that is cut short
		ourEnd.Close()
	}()
	args := []string{"upload-pack", "--strict"}
	if stateless || version == 2 {
		args = append(args, "--stateless-rpc")
	}
	err = r.storage.git.Run(ctx, gitexec.Command{
		Dir: r.dir, Args: append(args, "."), Env: []string{fmt.Sprintf("GIT_PROTOCOL=version=%d", version)}, Stdin: gitEnd, Stdout: out,
	})
	if refusal, ok := asRefusal(err); ok && badRequest.MatchString(lastLine(refusal)) {
		return fault.New(fault.Invalid, "git cannot serve this fetch: %s", lastLine(refusal)).Hint("ask for a branch, a tag or a commit that has been pushed")
	}
	return err
}

var badRequest = regexp.MustCompile(`not our ref|protocol error|invalid|unknown capability|deepen|no commits selected|expected`)

// WritePack writes what wants reach, for a receiver that has what haves reach. Unknown haves are ignored.
func (r *Repo) WritePack(ctx context.Context, w io.Writer, wants, haves []object.ID) error {
	revisions := r.revisions(wants, haves)
	args := []string{"pack-objects", "--revs", "--stdout", "--quiet", "--delta-base-offset"}
	if strings.Contains(revisions, "^") {
		args = append(args, "--no-use-bitmap-index") // no bitmap covers a hidden ref, so git would walk all that the receiver has
	}
	return r.storage.git.Run(ctx, gitexec.Command{Dir: r.dir, Args: args, Stdin: strings.NewReader(revisions), Stdout: w})
}

// revisions is the input of git's --stdin and --revs.
func (r *Repo) revisions(wants, haves []object.ID) string {
	var lines strings.Builder
	for _, id := range haves {
		if r.objects.Has(id) {
			fmt.Fprintf(&lines, "^%s\n", id)
		}
	}
	return idLines(wants) + lines.String()
}
