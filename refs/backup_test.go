package refs

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/refs/internal/gittest"
	"github.com/bailey-forge/bailey/refs/object"
)

// backUp does something just before it copies the first file whose name has the prefix.
func (f *fixture) backUp(to, prefix string, meanwhile func()) error {
	return Backup(f.dir, func(name string) error {
		if strings.HasPrefix(name, prefix) && meanwhile != nil {
			meanwhile()
			meanwhile = nil
		}
		data, err := os.ReadFile(filepath.Join(f.dir, name))
		if err != nil {
			return err
		}
		return errors.Join(os.MkdirAll(filepath.Dir(filepath.Join(to, name)), 0o700), os.WriteFile(filepath.Join(to, name), data, 0o600))
	})
}

func TestABackupIsWholeWheneverATransactionAndARepackComeBetween(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for _, prefix := range []string{"packed-refs", LedgerRef, "objects/", "objects/pack/"} {
		acknowledged, to, happened := f.advance(trunk), t.TempDir(), false
		gittest.Must(0, f.backUp(to, prefix, func() {
			f.advance(trunk)
			happened = f.Maintenance.Repack(t.Context()) == nil
		}))
		gittest.Must(0, testStorage().Revive(t.Context(), to))
		revived := &fixture{gittest.Must(testStorage().Open(to)), gittest.Dir(to)}
		revived.check(t)
		if !happened || !gittest.Must(revived.History().Reaches(revived.Snapshot().TrunkTip(), acknowledged)) {
			t.Errorf("%s: the repack failed, or the backup lacks what came before it", prefix)
		}
		revived.Close()
	}
}

func TestAPruneDropsWhatNothingReachesAndFailsABackup(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.advance(trunk)
	packed := f.advance(Heads + "packed")
	gittest.Must(0, f.Maintenance.Repack(t.Context()))
	loose := f.advance(Heads + "loose")
	err := f.backUp(t.TempDir(), "objects/", func() {
		gittest.Must(0, f.commit(nil, Update{Ref: Heads + "packed", Old: packed}, Update{Ref: Heads + "loose", Old: loose}))
		gittest.Must(0, f.Maintenance.Prune(t.Context()))
	})
	if !errors.Is(err, errPrunedMeanwhile) {
		t.Errorf("the backup gave %v", err)
	}
	gittest.Must(0, f.Maintenance.Prune(t.Context())) // which makes the same pack again
	for _, id := range []object.ID{packed, loose} {
		if _, _, err := f.Stat(id); !object.IsMissing(err) {
			t.Errorf("reading %s gives %v", id, err)
		}
	}
	f.check(t)
}
