package refs

import (
	"context"
	"crypto/sha1" //nolint:gosec // git names objects by it
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/failpoint"
	"github.com/bailey-forge/bailey/refs/internal/gitexec"
	"github.com/bailey-forge/bailey/refs/object"
)

const (
	// KindSetAside is the entry that takes a damaged chain out of use.
	KindSetAside = "set-aside"
	// setAside names both the hidden refs that keep what is sound of such a chain, and the private folder for damaged files.
	setAside = "set-aside"
	// activeRuns has a second ref into the chain of each unfinished run.
	activeRuns = Hidden + "active-runs/"
)

// DamagedChain is a Place, a task, a run or the memory, of which stock git cannot read everything.
type DamagedChain struct {
	*Damage
	// SetAside deletes its refs, and keeps the records from before the damage under another.
	SetAside []Update
	// Objects is set by a caller that replaces SetAside with updates that need new objects.
	Objects *Quarantine
}

// DamagedChains is the error of [Examine] for a repository in which all else is sound.
type DamagedChains []DamagedChain

func (all DamagedChains) Error() string {
	causes := make([]string, len(all))
	for i, d := range all {
		causes[i] = d.Error()
	}
	return strings.Join(causes, "; ")
}

// verifyObjects hashes all that the revisions reach. They are given one a line.
func (c *clone) verifyObjects(ctx context.Context, revisions string) error {
	_, err := c.git(ctx, revisions, "rev-list", "--verify-objects", "--quiet", "--stdin")
	return err
}

// chainSearch finds the damaged chains of a repository whose other refs are sound.
type chainSearch struct {
	*clone
	state *Snapshot
	sound string // revisions that exclude what has been verified
}

// damagedChains returns no chains if there is also damage outside them. allHashed means that no object is known to be corrupt.
func (c *clone) damagedChains(ctx context.Context, state *Snapshot, allHashed bool) (found DamagedChains, err error) {
	var chains []string
	var others, excluded strings.Builder
	for ref, id := range state.all() {
		if kind, _ := chainOf(ref); kind != "" {
			chains = append(chains, ref)
		} else if !strings.HasPrefix(ref, activeRuns) {
			fmt.Fprintln(&others, id)
			fmt.Fprintln(&excluded, "^"+id.String())
		}
	}
	s := chainSearch{c, state, excluded.String()}
	causes := map[string]error{}
	if !allHashed {
		if err := c.verifyObjects(ctx, others.String()); err != nil {
			return nil, err
		}
		if err := s.bisect(ctx, chains, causes); err != nil {
			return nil, err
		}
	}
	for _, ref := range chains {
		if err := readable(c, state.Get(ref)); IsDamage(err) {
			causes[ref] = err
		}
		if causes[ref] == nil {
			continue
		}
		d := describeChain(c, state.Tip(), ref, causes[ref])
		if d.Kind == chainKinds["memory"] { // its ref has the same name in every repository, and an admin must be able to name one
			d.ID = state.RepoID().Short()
		}
		updates, err := s.updatesFor(ctx, d)
		if err != nil {
			return nil, err
		}
		found = append(found, DamagedChain{Damage: d, SetAside: updates})
	}
	return found, nil
}

// findDamage returns git's complaint about what some commits reach as damage, and any other failure as err.
func (s chainSearch) findDamage(ctx context.Context, tips ...object.ID) (damage, err error) {
	err = s.verifyObjects(ctx, idLines(tips)+s.sound)
	if refusal, ok := errors.AsType[*gitexec.Error](err); ok && gitRefused(err) {
		return errors.New(lastLine(refusal)), nil
	}
	return nil, err
}

// bisect finds the damaged chains without starting git for each, since there can be thousands.
func (s chainSearch) bisect(ctx context.Context, chains []string, causes map[string]error) error {
	tips := make([]object.ID, len(chains))
	for i, ref := range chains {
		tips[i] = s.state.Get(ref)
	}
	damage, err := s.findDamage(ctx, tips...)
	switch {
	case damage == nil || len(chains) == 0:
		return err
	case len(chains) == 1:
		causes[chains[0]] = damage
		return nil
	}
	if err := s.bisect(ctx, chains[:len(chains)/2], causes); err != nil {
		return err
	}
	return s.bisect(ctx, chains[len(chains)/2:], causes)
}

func (s chainSearch) updatesFor(ctx context.Context, d *Damage) (updates []Update, err error) {
	updates = []Update{{Ref: d.Ref, Old: s.state.Get(d.Ref)}}
	if mark := s.state.Get(activeRuns + d.ID); !mark.IsZero() {
		updates = append(updates, Update{Ref: activeRuns + d.ID, Old: mark})
	}
	// Each tip reaches those before it, so the sound ones are the oldest.
	newest, found := slices.BinarySearchFunc(d.tips, true, func(tip object.ID, _ bool) int {
		damage, failure := s.findDamage(ctx, tip)
		if err = errors.Join(err, failure); damage != nil || readable(s.clone, tip) != nil {
			return -1
		}
		return 0
	})
	if found {
		kept := Hidden + setAside + "/" + strings.TrimPrefix(d.Ref, Hidden)
		updates = append(updates, Update{Ref: kept, Old: s.state.Get(kept), New: d.tips[newest]})
	}
	return updates, err
}

// SetAsideFile moves a damaged file or folder to where the forge never reads it, and a purge deletes it.
func (m *Maintenance) SetAsideFile(path, name string) error {
	folder := m.repo.PrivateDir(setAside)
	if err := durable.MkdirAll(folder); err != nil {
		return err
	}
	if err := failpoint.Rename(path, filepath.Join(folder, name)); err != nil {
		return err
	}
	return durable.SyncAll([]string{folder, filepath.Dir(path)})
}

// SetAsideCorruptObjects moves away the loose objects whose content does not match their names. Each would fail every repack.
func (m *Maintenance) SetAsideCorruptObjects(ctx context.Context) error {
	loose, err := m.repo.objects.AllLoose()
	if err != nil {
		return err
	}
	for _, id := range loose {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		err := m.checkHash(id)
		if errors.As(err, new(syscall.Errno)) {
			return err
		}
		if err != nil {
			if err := m.SetAsideFile(m.repo.objects.LoosePath(id), id.String()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *Maintenance) checkHash(id object.ID) error {
	kind, size, err := m.repo.Stat(id)
	if err != nil {
		return err
	}
	content, err := m.repo.Open(id)
	if err != nil {
		return err
	}
	defer content.Close()
	sum := sha1.New() //nolint:gosec // git names objects by it
	sum.Write(object.Header(kind, size))
	if _, err := io.Copy(sum, content); err != nil {
		return err
	}
	if object.ID(sum.Sum(nil)) != id {
		return fmt.Errorf("object %s has another hash", id)
	}
	return nil
}

// eraseSetAside is a part of every purge, since nobody can tell what a damaged file holds.
func (m *Maintenance) eraseSetAside() error {
	folder := m.repo.PrivateDir(setAside)
	if _, err := os.Stat(folder); notExist(err) {
		return nil
	}
	if err := os.RemoveAll(folder); err != nil {
		return err
	}
	return durable.Sync(filepath.Dir(folder))
}
