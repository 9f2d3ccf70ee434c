package core

import (
	"context"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/foreign"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/quota"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/lfs"
	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/crypto/ssh"
)

// RemoteFor is a repository on another host, as one human reaches it. Each human has a key for each
// such repository, so access that a host gives to one serves nobody else, and nothing else.
func (c *Core) RemoteFor(ctx context.Context, who accounts.Actor, address *url.URL, password, hostKey string) (foreign.Remote, error) {
	remote := foreign.Remote{URL: address, Password: password, HostKey: hostKey, AllowPrivate: who.Admin}
	path := strings.TrimSuffix(strings.TrimPrefix(address.Path, "/~"), ".git")
	signingKey, err := c.Accounts.SigningKeys.SigningKey(ctx, who.Name)
	if err != nil {
		return remote, err
	}
	seed, err := hkdf.Key(sha256.New, signingKey.Seed(), nil, "deploy key for "+address.Host+path, ed25519.SeedSize)
	if err == nil {
		remote.Key, err = ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(seed))
	}
	return remote, err
}

// ImportRepo makes a repository with another host's branches, tags, notes and LFS objects, or else makes nothing.
// It returns how many LFS objects the host did not have.
func (c *Call) ImportRepo(ctx context.Context, name string, public bool, from foreign.Remote, progress io.Writer) (missing int, err error) {
	visit, err := from.ToFetch(ctx)
	if err != nil {
		return 0, err
	}
	defer visit.Close()
	if !slices.ContainsFunc(slices.Collect(maps.Keys(visit.Refs)), func(ref string) bool { return strings.HasPrefix(ref, refs.Heads) }) {
		return 0, fault.New(fault.NotFound, "that repository has no branches").Hint("start an empty one with `repo create %s`", name)
	}
	for ref := range visit.Refs { // before a long transfer, not after it
		if err := jailer.CheckRefName(ref); err != nil {
			return 0, fault.New(fault.Invalid, "%s", fault.CauseOf(err)).Hint("rename or delete it on the other host, then import again")
		}
	}
	listed, err := c.CreateRepo(ctx, name, visit.Head, public)
	if err != nil {
		return 0, err
	}
	if c.Repo, err = c.Open(listed); err != nil {
		return 0, err
	}
	err = c.takeImport(ctx, visit, progress)
	if err == nil {
		missing, err = c.importLarge(ctx, from, slices.Collect(maps.Values(visit.Refs)), progress)
	}
	if err != nil {
		return 0, errors.Join(err, c.DeleteRepo(context.WithoutCancel(ctx)))
	}
	return missing, nil
}

// importLarge fetches the LFS objects that the tips point to. Like the rest of an import, they are not searched for secrets.
func (c *Call) importLarge(ctx context.Context, from foreign.Remote, tips []object.ID, progress io.Writer) (missing int, err error) {
	objects, err := c.Repo.Git.LFSObjects(ctx, tips, nil)
	if err != nil || len(objects) == 0 {
		return 0, err
	}
	fmt.Fprintf(progress, "Fetching LFS objects: %d\n", len(objects))
	missing, err = from.DownloadLarge(ctx, objects, func(o lfs.Object, content io.Reader) error {
		return c.Repo.Jailer.LFS.Copy(o.OID, o.Size, content)
	})
	if err != nil || missing == 0 {
		return 0, err
	}
	// Without a record that they are wanted, the missing ones would look like damage.
	store, wanted := c.Repo.Git.LFS(), map[lfs.OID]lfs.Want{}
	for _, o := range objects {
		if _, admitted := store.Size(o.OID); !admitted {
			wanted[o.OID] = lfs.Want{Path: o.OID.String(), Exempt: true}
		}
	}
	return missing, store.Admit("", nil, wanted)
}

func (c *Call) takeImport(ctx context.Context, visit *foreign.Visit, progress io.Writer) error {
	caller, err := c.Caller(ctx)
	if err != nil {
		return err
	}
	push := places.Push{Objects: c.Repo.Git.NewQuarantine()}
	defer push.Objects.Close()
	for _, name := range slices.Sorted(maps.Keys(visit.Refs)) {
		push.Updates = append(push.Updates, refs.Update{Ref: name, New: visit.Refs[name]})
	}
	err = visit.Fetch(ctx, progress, func(ctx context.Context, pack io.Reader) error {
		return push.Objects.ReceiveImport(ctx, c.Repo.Jailer.Quota.Metered(quota.Content, pack))
	})
	if err != nil {
		return err
	}
	outcome, err := c.Repo.Places.Push(ctx, caller, push)
	if err == nil && outcome.Verdict != jailer.Promoted {
		return jailer.Refusal("the Jailer refused the import", outcome.Findings)
	}
	return err
}
