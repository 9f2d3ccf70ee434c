package memory

import (
	"context"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/notice"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/memory/internal/record"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// warnOfDamage says that an answer was made without a damaged record of the chain of episodes.
func warnOfDamage(ctx context.Context) {
	notice.Warn(ctx, fault.New(fault.Internal, "a record of memory is damaged, so episodes may be missing, or a decision to accept or forget one").
		Hint("ask the forge's admin to run `bailey doctor`; if it has been mended, run `index rebuild {repo}`"))
}

// SetAside rewrites the chain of episodes without its damaged records, in a stopped forge.
// A commit names its parent by hash, so the records after the damage are written again, and the forge signs those.
func SetAside(ctx context.Context, repo *refs.Repo, forge refs.Signer, chain refs.DamagedChain) error {
	// Until a purge has finished, the ledger's older tips still lead to what it erased.
	err := repo.Maintenance.FinishPurge(func() error {
		return fault.New(fault.Conflict, "a purge of the repository has not finished").Hint("start the forge, which finishes it, then stop it and try again")
	})
	if err != nil {
		return err
	}
	at := repo.Snapshot()
	links, err := refs.Salvage(repo, at.Tip(), record.Ref, at.Get(record.Ref))
	if err != nil {
		return err
	}
	chain.Objects = repo.NewQuarantine()
	defer chain.Objects.Close()
	var tip object.ID
	for i, id := range links {
		if (i+1)%recordsPerPack == 0 {
			if err := chain.Objects.Unload(); err != nil {
				return err
			}
		}
		r, err := record.Read(repo, id)
		if refs.IsDamage(err) {
			continue
		} else if err != nil {
			return err
		}
		commit, err := object.ReadCommit(repo, id)
		if err != nil {
			return err
		}
		if commit.FirstParent() == tip {
			tip = id
		} else if tip, err = r.Put(chain.Objects, forge, at.RepoID(), tip); err != nil {
			return err
		}
	}
	chain.SetAside = []refs.Update{{Ref: record.Ref, Old: at.Get(record.Ref), New: tip}}
	return jailer.SetAsideChain(ctx, repo, chain)
}
