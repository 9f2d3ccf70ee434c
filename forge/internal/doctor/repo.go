package doctor

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/refs"
	"github.com/dustin/go-humanize/english"
	"golang.org/x/crypto/ssh"
)

func (e Exam) repo(ctx context.Context, repo accounts.Repo, key ssh.Signer) {
	dir, fix := filepath.Join(e.Data, "repos", repo.Dir), restoreAll
	entries, err := Repo(ctx, dir, key)
	if damaged, ok := errors.AsType[damagedLarge](err); ok {
		fix = strings.ReplaceAll(e.fromBackup(damaged...), " "+e.Data+"/", " ")
	} else if errors.Is(err, refs.ErrOtherKey) {
		fix = "if `bailey rotate-key` was cut short, run it again; otherwise forge_key is the wrong one, so " + e.fromBackup("forge_key")
	}
	e.judge("ledger of "+repo.Name, err, fmt.Sprintf("%d entries, and all that they reach", entries), fix)
	if refs.Purging(dir) {
		e.Report(Check{"purge of " + repo.Name, Warning, "it has not finished, so what it erased may still be on disk",
			"start the forge, which finishes it; if that is running, its log says what is in the way"})
	}
}

// damagedLarge lists files.
type damagedLarge []string

func (d damagedLarge) Error() string {
	return fmt.Sprintf("%s, such as %s", english.Plural(len(d), "LFS object is damaged", "LFS objects are damaged"), filepath.Base(d[0]))
}

// Repo checks a repository's ledger, its git objects and those of Git LFS, and counts its entries. The key may be nil.
func Repo(ctx context.Context, dir string, key ssh.Signer) (entries int, err error) {
	var public ssh.PublicKey
	if key != nil {
		public = key.PublicKey()
	}
	if entries, err = refs.Examine(ctx, dir, public); err != nil {
		return 0, err
	}
	damaged, err := refs.LargeIn(dir).Damaged(ctx)
	if len(damaged) > 0 {
		return 0, damagedLarge(damaged)
	}
	return entries, err
}
