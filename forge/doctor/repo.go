package doctor

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/dustin/go-humanize/english"
	"github.com/kballard/go-shellquote"
	"golang.org/x/crypto/ssh"

	"github.com/bailey-forge/bailey/forge/datadir"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs"
)

func (e exam) repo(ctx context.Context, repo accounts.Repo, key ssh.Signer) {
	var public ssh.PublicKey
	if key != nil {
		public = key.PublicKey()
	}
	dir, fix := filepath.Join(e.data, datadir.ReposDir, repo.Dir), restoreAll+"; or give the repository up with `repo delete "+repo.Name+" --yes`"
	found, err := refs.Examine(ctx, dir, public)
	if errors.Is(err, refs.ErrOtherKey) {
		fix = "if `bailey rotate-key` was cut short, run it again; otherwise forge_key is the wrong one, so " + e.keyFromBackup()
	}
	if chains, onlyThose := errors.AsType[refs.DamagedChains](err); onlyThose {
		for _, chain := range chains {
			e.damaged(repo, chain.Damage)
		}
	} else {
		e.outcome("ledger of "+repo.Name, err, fmt.Sprintf("%d entries, and all that they reach", found.Entries), fix)
	}
	pushes, err := jailer.DamagedPushes(dir)
	if err != nil {
		e.outcome("pushes of "+repo.Name, err, "", e.accessFix())
	}
	for _, push := range pushes {
		e.damaged(repo, push)
	}
	if bad := found.BadLarge; len(bad) > 0 {
		for i := range bad {
			bad[i], _ = filepath.Rel(e.data, bad[i]) // cannot fail, since it is inside
		}
		e.report(Check{"LFS objects of " + repo.Name, Failed, BadLarge(bad),
			"delete what is there and run `git lfs push --all origin` in a clone that has them; or " + e.fromBackup(bad...)})
	}
	if found.NoLarge {
		folder, _ := filepath.Rel(e.data, refs.LFSIn(dir).Dir)
		e.report(Check{"LFS objects of " + repo.Name, Warning, "its history points to some, and their folder is absent",
			"if they were ever here, run `git lfs push --all origin` in a clone that has them; or " + e.fromBackup(folder)})
	}
	if refs.Purging(dir) {
		e.report(Check{"purge of " + repo.Name, Warning, "it has not finished, so what it erased may still be on disk",
			"start the forge, which finishes it; if that is running, its log says what is in the way"})
	}
}

func (e exam) damaged(repo accounts.Repo, d *refs.Damage) {
	setAside := shellquote.Join("bailey", "doctor", "--data", e.data, "--set-aside", d.ID)
	e.report(Check{d.Kind + " " + d.ID + " of " + repo.Name, Failed, d.Error(),
		"to go on without it, stop the forge and run `" + setAside + "`; to have it back, restore a backup from before the damage"})
}

// BadLarge sums up the files of [refs.Examined].
func BadLarge(files []string) string {
	return fmt.Sprintf("%s damaged or lost, such as %s", english.Plural(len(files), "LFS object is", "LFS objects are"), filepath.Base(files[0]))
}
