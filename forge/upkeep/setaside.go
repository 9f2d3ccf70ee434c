package upkeep

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/bailey-forge/bailey/forge/datadir"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/memory"
	"github.com/bailey-forge/bailey/refs"
)

// SetAside takes the damaged Place, task, run, push or record of memory with an ID out of use, in a stopped forge. It returns what that was.
func SetAside(ctx context.Context, given, id string) (subject string, err error) {
	data, lock, err := datadir.LockStopped(given)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	key, err := datadir.ReadKey(data)
	if err != nil {
		return "", err
	}
	storage, err := refs.NewStorage(ctx, refs.Config{Key: key})
	if err != nil {
		return "", err
	}
	repos, err := accounts.Inspect(ctx, filepath.Join(data, accounts.File))
	if err != nil {
		return "", err
	}
	for _, listed := range repos {
		dir := filepath.Join(data, datadir.ReposDir, listed.Dir)
		damage, apply := findDamage(ctx, dir, id, refs.ForgeSigner(key))
		if damage == nil {
			continue
		}
		if damage.Ref != "" {
			if err := checkNotAwaited(ctx, data); err != nil {
				return "", err
			}
		}
		repo, err := storage.Open(dir)
		if err != nil {
			return "", err
		}
		err = apply(repo)
		repo.Close()
		return damage.Subject() + " of " + listed.Name, err
	}
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	return "", fault.New(fault.NotFound, "no Place, task, run or push with the ID %.40q can be set aside", id).
		Hint("only a damaged one can, and `bailey doctor` lists those")
}

// findDamage skips a repository that cannot be examined, so that the others can still be repaired.
func findDamage(ctx context.Context, dir, id string, forge refs.Signer) (_ *refs.Damage, setAside func(*refs.Repo) error) {
	pushes, _ := jailer.DamagedPushes(dir)
	if at := slices.IndexFunc(pushes, func(d *refs.Damage) bool { return d.ID == id }); at >= 0 {
		return pushes[at], func(repo *refs.Repo) error { return jailer.SetAsidePush(repo, id) }
	}
	_, err := refs.Examine(ctx, dir, nil)
	chains, _ := errors.AsType[refs.DamagedChains](err)
	if at := slices.IndexFunc(chains, func(d refs.DamagedChain) bool { return d.ID == id }); at >= 0 {
		return chains[at].Damage, func(repo *refs.Repo) error {
			if chains[at].Ref == memory.Ref {
				return memory.SetAside(ctx, repo, forge, chains[at])
			}
			return jailer.SetAsideChain(ctx, repo, chains[at])
		}
	}
	return nil, nil
}

func checkNotAwaited(ctx context.Context, data string) error {
	store, err := accounts.Open(ctx, filepath.Join(data, accounts.File))
	if err != nil {
		return err
	}
	defer store.Close()
	return checkNoneAwaited(ctx, data, store)
}
