package mirrors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/foreign"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/quota"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/lfs"
	"github.com/bailey-forge/bailey/refs/object"
)

// importRepo makes a repository with another host's branches, tags, notes and LFS objects, or else makes nothing.
// It returns how many LFS objects the host did not have.
func (svc *Service) importRepo(ctx context.Context, c *host.Call, in api.RepoImport) (missing int, err error) {
	name, err := accounts.RepoName(in.Name)
	if err != nil {
		return 0, err
	}
	from, err := svc.remote(ctx, c.Account, in.ForeignRepo)
	if err != nil {
		return 0, err
	}
	progress := hostProgress{cmp.Or(command.Live(ctx), io.Discard)}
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
	listed, err := svc.Host.CreateRepo(ctx, c, name, visit.Head, in.Public)
	if err != nil {
		return 0, err
	}
	if c.Repo, err = c.Open(listed); err != nil {
		return 0, err
	}
	err = takeImport(ctx, c, visit, progress)
	if err == nil {
		missing, err = importLarge(ctx, c, from, slices.Collect(maps.Values(visit.Refs)), progress)
	}
	if err != nil {
		return 0, errors.Join(err, svc.Host.DeleteRepo(context.WithoutCancel(ctx), c))
	}
	return missing, nil
}

// importLarge fetches the LFS objects that the tips point to. Like the rest of an import, they are not searched for secrets.
func importLarge(ctx context.Context, c *host.Call, from foreign.Remote, tips []object.ID, progress io.Writer) (missing int, err error) {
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

func takeImport(ctx context.Context, c *host.Call, visit *foreign.Visit, progress io.Writer) error {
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
