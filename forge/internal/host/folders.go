package host

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/failpoint"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs"
)

// deletedSuffix marks a folder that no repository has, which the next start removes.
const deletedSuffix = ".deleted"

// RepoPath is where the repository with that Dir is on disk.
func (h *Host) RepoPath(dir string) string { return filepath.Join(h.config.Dir, "repos", dir) }

func newListing(name string, public bool) accounts.Repo {
	return accounts.Repo{Name: name, Dir: strings.ReplaceAll(name, "/", "+") + "." + refs.NewID() + ".git", Public: public}
}

// removeFolder renames first, so that the next start finishes what a crash interrupts.
func removeFolder(path string) error {
	if err := os.Rename(path, path+deletedSuffix); err != nil {
		return err
	}
	return os.RemoveAll(path + deletedSuffix)
}

// sweep never removes a folder just because the accounts do not name it: they may be the ones at fault.
func (h *Host) sweep(ctx context.Context) error {
	if err := durable.MkdirAll(h.RepoPath("")); err != nil {
		return err
	}
	folders, err := os.ReadDir(h.RepoPath(""))
	if err != nil {
		return err
	}
	known, err := h.config.Accounts.Repos.Repos(ctx)
	if err != nil {
		return err
	}
	for _, folder := range folders {
		var err error
		path := h.RepoPath(folder.Name())
		switch {
		case strings.HasSuffix(path, deletedSuffix):
			err = os.RemoveAll(path)
		case slices.ContainsFunc(known, func(r accounts.Repo) bool { return r.Dir == folder.Name() }):
			err = refs.Sweep(path) // again when it opens, which fails if this does
		default:
			h.config.Log.Warn("no repository has this folder; remove it if you do not need it", "path", path)
		}
		if err != nil {
			h.config.Log.Error("cannot clear away what a crash left", "path", path, "error", err)
		}
	}
	return nil
}

// CreateRepo makes a repository with the caller as its maintainer.
func (h *Host) CreateRepo(ctx context.Context, c *Call, name, trunk string, public bool) (accounts.Repo, error) {
	listed := newListing(name, public)
	git, err := h.storage.Create(h.RepoPath(listed.Dir), name, trunk, c.Actor())
	if err != nil {
		return listed, err
	}
	git.Close()
	return h.register(ctx, c, listed)
}

// CopyRepo makes a repository that fill takes from another forge, or else makes nothing.
func (h *Host) CopyRepo(ctx context.Context, c *Call, name string, public bool, fill func(*refs.Repo, *jailer.Jailer) error) (accounts.Repo, error) {
	listed := newListing(name, public)
	path := h.RepoPath(listed.Dir)
	defer os.RemoveAll(path + deletedSuffix) // its name until it is whole
	git, err := h.storage.Follow(path + deletedSuffix)
	if err != nil {
		return listed, err
	}
	jail, err := jailer.New(git, jailer.Config{Quota: h.config.Jailer.Quota})
	if err == nil {
		err = fill(git, jail)
	}
	git.Close()
	if err != nil {
		return listed, err
	}
	if err := failpoint.Rename(path+deletedSuffix, path); err != nil {
		return listed, err
	}
	if err := durable.Sync(h.RepoPath("")); err != nil {
		return listed, errors.Join(err, os.RemoveAll(path))
	}
	return h.register(ctx, c, listed)
}

// register takes a repository's name, or else removes its folder. It comes last, so that a name never leads to half a repository.
func (h *Host) register(ctx context.Context, c *Call, listed accounts.Repo) (accounts.Repo, error) {
	ctx = context.WithoutCancel(ctx)
	if err := h.config.Accounts.Repos.AddRepo(ctx, listed, c.Account.Name); err != nil {
		if removeErr := os.RemoveAll(h.RepoPath(listed.Dir)); removeErr != nil {
			h.config.Log.Warn("a repository that was not created is still on disk", "path", h.RepoPath(listed.Dir), "error", removeErr)
		}
		return listed, err
	}
	return h.config.Accounts.Repos.Repo(ctx, listed.Name)
}

// DeleteRepo frees the name of the call's repository, and ends all that is under way in it.
// Its folder goes with its last user.
func (h *Host) DeleteRepo(ctx context.Context, c *Call) error {
	if err := h.config.Accounts.Repos.DeleteRepo(ctx, c.Repo.Name); err != nil {
		return err
	}
	c.Repo.deleted.Store(true)
	c.Recheck(ctx)
	return nil
}

// EditRepo changes the call's repository. Whoever loses the right to read it loses that at once.
// A new name needs the sealer, since secrets are sealed under their repository's name.
func (h *Host) EditRepo(ctx context.Context, c *Call, edit accounts.RepoEdit, sealer accounts.Sealer) error {
	r, repos := c.Repo, h.config.Accounts.Repos
	store := func() error {
		r.editing.Lock()
		defer r.editing.Unlock()
		edited, err := repos.EditRepo(ctx, r.Dir, edit, sealer)
		if err != nil {
			return err
		}
		r.listed.Store(&edited)
		c.Recheck(ctx)
		return nil
	}
	if edit.Name == "" || edit.Name == r.Name {
		edit.Name = ""
		return store()
	}
	// Services are given the name when they open, so they must restart, though not for an edit that would fail.
	if err := repos.CheckEdit(ctx, r.Dir, edit, sealer); err != nil {
		return err
	}
	return c.Exclusive("renamed", func() error {
		if err := store(); err != nil {
			return err
		}
		r.Name = edit.Name
		return nil
	})
}
