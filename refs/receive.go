package refs

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/failpoint"
	"github.com/bailey-forge/bailey/refs/internal/gitexec"
	"github.com/bailey-forge/bailey/refs/internal/odb"
	"github.com/bailey-forge/bailey/refs/object"
)

// DefaultMaxPack is how many bytes a pack may have as it is sent.
const DefaultMaxPack = 4 << 30

func (s *Storage) packLimits() odb.Limits {
	return odb.Limits{Bytes: s.maxPack, Objects: 5_000_000, Blob: 2 << 30, Other: odb.MaxStructure, Allowance: 512 << 20, Ratio: 200}
}

// importRatio is higher because a long history of a large, often changed file is mostly deltas.
const importRatio = 2000

// Defect is something that `git fsck --strict` rejects.
type Defect struct {
	Object  object.ID
	Problem string // in git's words, which may quote the object
}

// Defects lists what is wrong with the objects that [Quarantine.Receive] took.
func (q *Quarantine) Defects() []Defect { return q.defects }

// Receive takes one pack from r, and has git check each object in it.
// A pack that cannot be read is an error. Objects that are merely malformed become [Quarantine.Defects].
func (q *Quarantine) Receive(ctx context.Context, r io.Reader) error {
	if err := q.spill(); err != nil {
		return q.storage.explain(err)
	}
	copied, err := os.CreateTemp(q.repo.scratch, "pack-")
	if err != nil {
		return q.storage.explain(err)
	}
	defer os.Remove(copied.Name())
	defer copied.Close()
	err = q.index(ctx, func(git io.Writer) error { return odb.Guard(io.MultiWriter(git, copied), r, q.storage.packLimits()) }, "--strict")
	if _, refused := asRefusal(err); !refused {
		return q.storage.explain(err)
	}
	_ = removeUnindexed(filepath.Join(q.path, "pack")) // what git left would only count against the quota
	// Git stops at the first defect, and the pusher should hear of everything at once.
	err = q.index(ctx, func(git io.Writer) error {
		_, err := io.Copy(git, io.NewSectionReader(copied, 0, q.storage.maxPack))
		return err
	})
	if err != nil {
		return q.storage.explainPack(err)
	}
	if q.defects, err = q.fsck(ctx); len(q.defects) > 0 || err != nil {
		return err
	}
	err = q.checkNewObjects(ctx)
	if refusal, ok := asRefusal(err); ok {
		q.defects, err = []Defect{{Problem: lastLine(refusal)}}, nil
	}
	return q.storage.explain(err)
}

// checkNewObjects has git check only the objects that the repository lacks. A clone may send stored ones again, and an import may have let in malformed ones.
func (q *Quarantine) checkNewObjects(ctx context.Context) error {
	var fresh []object.ID
	for _, pack := range q.disk.Packs() {
		ids := slices.Compact(slices.Collect(pack.IDs()))
		if len(ids) != pack.Count() { // only --strict refuses that, and one of the two may be a delta on the other
			return odb.Corrupt("it holds an object twice")
		}
		fresh = append(fresh, slices.DeleteFunc(ids, q.repo.objects.Has)...)
	}
	base, err := q.pack(ctx, fresh, false)
	if err != nil {
		return err
	}
	defer func() { _, _ = os.Remove(base+".pack"), os.Remove(base+".idx") }() // or a held push would keep them
	return q.storage.git.Run(ctx, gitexec.Command{Dir: q.dir, Args: []string{"index-pack", "--verify", "--strict", base + ".pack"}, Env: q.env()})
}

// ReceiveImport is Receive for a history that a maintainer vouches for. It accepts malformed objects, which old histories often have.
func (q *Quarantine) ReceiveImport(ctx context.Context, r io.Reader) error {
	limits := q.storage.packLimits()
	limits.Ratio = importRatio
	q.trusted = true
	if err := q.spill(); err != nil {
		return q.storage.explain(err)
	}
	return q.storage.explainPack(q.index(ctx, func(git io.Writer) error { return odb.Guard(git, r, limits) }))
}

// Imported reports whether the objects came through ReceiveImport, and so were not checked for defects.
func (q *Quarantine) Imported() bool { return q.trusted }

func (q *Quarantine) index(ctx context.Context, write func(io.Writer) error, flags ...string) error {
	c := gitexec.Command{Dir: q.dir, Args: append([]string{"index-pack", "--stdin", "--fix-thin"}, flags...), Env: q.env()}
	err := failpoint.Do("write", filepath.Join(q.path, "pack"), func() error { return q.storage.git.Feed(ctx, c, write) })
	if err != nil {
		return err
	}
	return q.disk.Rescan()
}

var diskTrouble = regexp.MustCompile(`(?i)write error|unable to (create|write)|no space|out of memory|input/output`)

// asRefusal reports whether git failed because of its input, and not because of trouble on this machine.
func asRefusal(err error) (*gitexec.Error, bool) {
	refusal, ok := errors.AsType[*gitexec.Error](err)
	return refusal, ok && refusal.Status > 0 && !diskTrouble.MatchString(lastLine(refusal))
}

// explainPack blames the sender for a pack that git refuses, and not for trouble on this machine.
func (s *Storage) explainPack(err error) error {
	if refusal, ok := asRefusal(err); ok {
		return odb.Corrupt(lastLine(refusal))
	}
	return s.explain(err)
}

func lastLine(e *gitexec.Error) string {
	said := strings.TrimSpace(e.Stderr)
	return strings.TrimPrefix(said[strings.LastIndexByte(said, '\n')+1:], "fatal: ")
}

var fsckComplaint = regexp.MustCompile(`(?m)^error in \w+ ([0-9a-f]{40}): (.*)$`)

// fsck checks only the quarantine, by showing it to git as the objects of a repository with no refs.
func (q *Quarantine) fsck(ctx context.Context) ([]Defect, error) {
	empty, err := q.refsOnlyDir(emptySnapshot())
	if err != nil {
		return nil, err
	}
	err = q.storage.git.Run(ctx, gitexec.Command{Dir: empty, Args: []string{"fsck", "--strict", "--no-dangling"}, Env: []string{"GIT_OBJECT_DIRECTORY=" + q.path}})
	if err := os.RemoveAll(empty); err != nil {
		return nil, err
	}
	complaints, ok := errors.AsType[*gitexec.Error](err)
	if !ok {
		return nil, err
	}
	var defects []Defect
	for _, match := range fsckComplaint.FindAllStringSubmatch(complaints.Stderr, -1) {
		// Completing a thin pack copies stored objects into it, and those are not the pusher's.
		if id, _ := object.ParseID(match[1]); q.holds(id) && !q.repo.objects.Has(id) {
			defects = append(defects, Defect{id, match[2]})
		}
	}
	return defects, nil
}
