package core

import (
	"context"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/sha256"
	"errors"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/foreign"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"golang.org/x/crypto/ssh"
)

// RemoteFor is a repository on another host, as one human reaches it. Each human has a key for each
// such repository, so access that a host gives to one serves nobody else, and nothing else.
func RemoteFor(who accounts.Actor, address *url.URL, password, hostKey string) (foreign.Remote, error) {
	remote := foreign.Remote{URL: address, Password: password, HostKey: hostKey, AllowPrivate: who.Admin}
	path := strings.TrimSuffix(strings.TrimPrefix(address.Path, "/~"), ".git")
	seed, err := hkdf.Key(sha256.New, who.SigningKey.Seed(), nil, "deploy key for "+address.Host+path, ed25519.SeedSize)
	if err == nil {
		remote.Key, err = ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(seed))
	}
	return remote, err
}

// ImportRepo makes a repository with another host's branches and tags, or else makes nothing.
func (c *Call) ImportRepo(ctx context.Context, name string, public bool, from foreign.Remote, progress io.Writer) error {
	visit, err := from.ToFetch(ctx)
	if err != nil {
		return err
	}
	defer visit.Close()
	if !slices.ContainsFunc(slices.Collect(maps.Keys(visit.Refs)), func(ref string) bool { return strings.HasPrefix(ref, refs.Heads) }) {
		return fault.New(fault.NotFound, "that repository has no branches").Hint("start an empty one with `repo create %s`", name)
	}
	if visit.Head != "" {
		if err := jailer.CheckRefName(refs.Heads + visit.Head); err != nil {
			return err
		}
	}
	listed, err := c.CreateRepo(ctx, name, visit.Head, public)
	if err != nil {
		return err
	}
	if c.Repo, err = c.Open(listed); err != nil {
		return err
	}
	if err := c.takeImport(ctx, visit, progress); err != nil {
		return errors.Join(err, c.DeleteRepo(context.WithoutCancel(ctx)))
	}
	return nil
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
		return push.Objects.ReceiveImport(ctx, c.Repo.Jailer.Metered(pack))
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
