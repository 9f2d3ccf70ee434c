package refs

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/bailey-forge/bailey/internal/failpoint"
	"github.com/bailey-forge/bailey/refs/internal/gitexec"
	"github.com/bailey-forge/bailey/refs/object"
)

// enteringFile is in the scratch folder, and on the disk, while a transaction's objects are renamed into place.
const enteringFile = "entering"

// mend restores what every transaction relies on: that an object in the repository has its history there.
// Objects enter in that order, but a power cut may keep any of the renames that were not yet synced.
// A prune removes them in any order.
func (m *Maintenance) mend(ctx context.Context) error {
	if _, err := os.Stat(m.repo.PrivateDir(removingFile)); err == nil {
		if err := m.Prune(ctx); err != nil {
			return err
		}
	}
	witness := filepath.Join(m.repo.scratch, enteringFile)
	if _, err := os.Stat(witness); gone(err) {
		return nil
	}
	torn, err := m.torn()
	if err == nil && len(torn) > 0 {
		err = m.dropTorn(ctx, torn)
	}
	if err != nil {
		return err
	}
	return failpoint.Remove(witness)
}

// torn lists the loose objects that lead to a missing one. A pack cannot, since it enters after all that it points to.
func (m *Maintenance) torn() (torn []object.ID, err error) {
	loose, err := m.repo.objects.AllLoose()
	if err != nil {
		return nil, err
	}
	holders := map[object.ID][]object.ID{}
	for _, id := range loose {
		targets, err := targetsOf(m.repo, id)
		if err != nil {
			return nil, err
		}
		for _, target := range targets {
			holders[target] = append(holders[target], id)
		}
	}
	seen := map[object.ID]bool{}
	var condemn func(target object.ID)
	condemn = func(target object.ID) {
		for _, holder := range holders[target] {
			if !seen[holder] {
				seen[holder], torn = true, append(torn, holder)
				condemn(holder)
			}
		}
	}
	for target := range holders {
		if target != object.EmptyTree && !m.repo.objects.Has(target) { // git knows that one without a file
			condemn(target)
		}
	}
	return torn, nil
}

func targetsOf(src object.Source, id object.ID) (targets []object.ID, err error) {
	kind, _, err := src.Stat(id)
	if err != nil || kind == object.KindBlob {
		return nil, err
	}
	if kind == object.KindTree {
		entries, err := object.AppendTree(nil, src, id)
		for _, entry := range entries {
			if entry.Mode == object.ModeDir || entry.HasBlob() {
				targets = append(targets, entry.ID)
			}
		}
		return targets, err
	}
	data, err := object.ReadAs(src, id, kind)
	if err != nil {
		return nil, err
	}
	if kind == object.KindTag {
		target, _, err := object.TagTarget(id, data)
		return []object.ID{target}, err
	}
	tree, parents, err := object.CommitLinks(id, data)
	return append(parents, tree), err
}

// dropTorn first makes sure that no ref reaches the objects: if the disk has lost one, it must not take others with it.
func (m *Maintenance) dropTorn(ctx context.Context, torn []object.ID) error {
	tips, err := m.tips()
	if err == nil {
		err = m.repo.storage.git.Run(ctx, gitexec.Command{Dir: m.repo.dir, Args: []string{"rev-list", "--objects", "--quiet", "--stdin"}, Stdin: tips})
	}
	for _, id := range torn {
		if err == nil {
			err = failpoint.Remove(m.repo.objects.LoosePath(id))
		}
	}
	return cmp.Or(err, syncFolders(filepath.Join(m.repo.dir, "objects")))
}

// tips lists, one a line, the objects whose history must be kept.
func (m *Maintenance) tips() (*bytes.Buffer, error) {
	var tips bytes.Buffer
	for _, id := range m.repo.Snapshot().all() {
		fmt.Fprintln(&tips, id)
	}
	shadowed, err := m.repo.Replication.Shadowed()
	for _, id := range shadowed {
		if !id.IsZero() {
			fmt.Fprintln(&tips, id)
		}
	}
	return &tips, err
}
