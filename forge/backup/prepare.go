package backup

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/datadir"
	"github.com/bailey-forge/bailey/forge/doctor"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/internal/disk"
	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/failpoint"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/notice"
	"github.com/bailey-forge/bailey/refs"
	"golang.org/x/crypto/ssh"
)

// prepare checks the files that extract wrote, drops some repositories, and adds what a backup leaves out.
// It warns of damage that a forge can work with, since to refuse that would lose all the rest.
func (r *reader) prepare(ctx context.Context, dir string, key ssh.Signer, without []string) error {
	file := filepath.Join(dir, accounts.File)
	if _, err := accounts.Inspect(ctx, file); isNoDamage(err) {
		return err
	} else if err != nil {
		return damaged(err)
	}
	if err := accounts.Without(ctx, file, without); err != nil {
		return err
	}
	repos, err := accounts.Inspect(ctx, file)
	if err != nil {
		return err
	}
	storage, err := refs.NewStorage(ctx, refs.Config{Key: key})
	if err != nil {
		return err
	}
	for _, folder := range []string{host.QueuesDir, datadir.ReposDir} {
		if err := durable.MkdirAll(filepath.Join(dir, folder)); err != nil {
			return err
		}
	}
	var causes, flags []string
	for _, repo := range repos {
		if err := prepareRepo(ctx, storage, repo.Name, filepath.Join(dir, datadir.ReposDir, repo.Dir), key); isNoDamage(err) {
			return fmt.Errorf("the repository %s: %w", repo.Name, err)
		} else if err != nil {
			causes, flags = append(causes, "the repository "+repo.Name+": "+fault.CauseOf(err)), append(flags, "--without "+repo.Name)
		}
		// This has the forge open the repository as it starts, which resumes its promotions and its runs.
		if err := failpoint.WriteFile(filepath.Join(dir, host.QueuesDir, repo.Dir), nil); err != nil {
			return err
		}
	}
	if causes != nil {
		return fault.New(fault.Invalid, "the backup is damaged: %s", strings.Join(causes, "\n")).
			Hint("nothing was restored; use an earlier backup, or restore the rest of this one by adding: %s", strings.Join(flags, " "))
	}
	folders, err := os.ReadDir(filepath.Join(dir, datadir.ReposDir))
	if err != nil {
		return err
	}
	for _, folder := range folders { // also of repositories that were deleted during the backup
		if !slices.ContainsFunc(repos, func(r accounts.Repo) bool { return r.Dir == folder.Name() }) {
			if err := os.RemoveAll(filepath.Join(dir, datadir.ReposDir, folder.Name())); err != nil {
				return err
			}
		}
	}
	r.Repos = len(repos)
	// The forge may have signed later entries, which its followers have.
	return failpoint.WriteFile(filepath.Join(dir, host.RestoredMark), nil)
}

func prepareRepo(ctx context.Context, storage *refs.Storage, name, dir string, key ssh.Signer) error {
	if err := storage.Revive(ctx, dir); err != nil {
		return err
	}
	found, err := refs.Examine(ctx, dir, key.PublicKey())
	if len(found.BadLarge) > 0 {
		notice.Warn(ctx, fault.New(fault.NotFound, "%s: %s", name, doctor.BadLarge(found.BadLarge)).Hint("`bailey doctor` names the fix"))
	}
	if found.NoLarge {
		notice.Warn(ctx, fault.New(fault.NotFound, "%s points to LFS objects, and the backup has none", name).Hint("`bailey doctor` names the fix"))
	}
	return err
}

// isNoDamage reports whether err comes of a later format or of the disk that is restored to, and not of the backup.
func isNoDamage(err error) bool {
	kind := fault.KindOf(err)
	return kind == fault.Conflict || kind == fault.Limit || disk.Trouble(err)
}
