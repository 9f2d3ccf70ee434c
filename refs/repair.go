package refs

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/failpoint"
	"github.com/bailey-forge/bailey/refs/internal/gitexec"
	"github.com/bailey-forge/bailey/refs/object"
)

// enteringFile is in the scratch folder, and on the disk, while a transaction's objects are renamed into place.
const enteringFile = "entering"

// repair restores what every transaction relies on: an object in the repository has its history there.
// Objects enter in that order, but a power cut may keep any of the renames that were not yet synced,
// and a prune removes objects in any order.
func (m *Maintenance) repair(ctx context.Context) error {
	if _, err := os.Stat(m.repo.PrivateDir(removingFile)); err == nil {
		if err := m.Prune(ctx); err != nil {
			return err
		}
	}
	witness := filepath.Join(m.repo.scratch, enteringFile)
	if _, err := os.Stat(witness); notExist(err) {
		return nil
	}
	incomplete, err := m.incomplete()
	if err == nil && len(incomplete) > 0 {
		err = m.dropIncomplete(ctx, incomplete)
	}
	if err != nil {
		return err
	}
	return failpoint.Remove(witness)
}

// incomplete lists the loose objects that lead to a missing one. No packed object can, since a pack enters after all that it points to.
func (m *Maintenance) incomplete() (incomplete []object.ID, err error) {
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
	var mark func(target object.ID)
	mark = func(target object.ID) {
		for _, holder := range holders[target] {
			if !seen[holder] {
				seen[holder], incomplete = true, append(incomplete, holder)
				mark(holder)
			}
		}
	}
	for target := range holders {
		if target != object.EmptyTree && !m.repo.objects.Has(target) { // git knows that one without a file
			mark(target)
		}
	}
	return incomplete, nil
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

// dropIncomplete first makes sure that no ref reaches the objects. If the disk has lost an object, that must not cause more to be deleted.
func (m *Maintenance) dropIncomplete(ctx context.Context, incomplete []object.ID) error {
	tips, err := m.tips()
	if err != nil {
		return err
	}
	if err := m.repo.storage.git.Run(ctx, gitexec.Command{Dir: m.repo.dir, Args: []string{"rev-list", "--objects", "--quiet", "--stdin"}, Stdin: strings.NewReader(tips)}); err != nil {
		return err
	}
	for _, id := range incomplete {
		if err := failpoint.Remove(m.repo.objects.LoosePath(id)); err != nil {
			return err
		}
	}
	return syncFolders(ObjectsIn(m.repo.dir))
}

// tips lists, one a line, the objects whose history must be kept.
func (m *Maintenance) tips() (string, error) {
	var tips []object.ID
	for _, id := range m.repo.Snapshot().all() {
		tips = append(tips, id)
	}
	shadowed, err := m.repo.Replication.Shadowed()
	return idLines(slices.AppendSeq(tips, maps.Values(shadowed))), err
}
