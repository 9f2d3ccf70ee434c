package ops

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
)

func repoOps() []op {
	return []op{
		Handle(api.RepoCreateOp, Call.repoCreate, func(w *command.Printer, r api.Repo) {
			w.Line("Created %s. To import a repository, run in its clone:\n  git push %s %s", r.Name, r.URL, "HEAD")
		}),
		Handle(api.RepoListOp, Call.repoList, table("NAME TRUNK ROLE URL", func(r api.Repo) []string { return []string{r.Name, r.Trunk, r.Role, r.URL} })),
		Handle(api.RepoShowOp, Call.repoShow, printRepo),
		Handle(api.RepoEditOp, Call.repoEdit, printEdited),
		Handle(api.RepoDeleteOp, Call.repoDelete, func(w *command.Printer, r api.Repo) { w.Line("Deleted %s.", r.Name) }),
		Handle(api.RepoLogOp, Call.repoLog, table("SEQ TIME ACTOR KIND UPDATES", func(e api.Entry) []string {
			return []string{strconv.Itoa(e.Seq), when(e.Time), e.Actor, e.Kind, describeUpdates(e.Updates)}
		})),
	}
}

func (c Call) repoCreate(ctx context.Context, in api.RepoCreate) (api.Repo, error) {
	name, err := accounts.RepoName(in.Name)
	if in.Trunk != "" {
		err = cmp.Or(err, refs.CheckName(refs.Heads+in.Trunk))
	}
	if err != nil {
		return api.Repo{}, err
	}
	listed, err := c.CreateRepo(ctx, name, in.Trunk, in.Public)
	if err != nil {
		return api.Repo{}, err
	}
	return c.describeRepo(ctx, listed)
}

func (c Call) repoList(ctx context.Context, page api.Page) ([]api.Repo, error) {
	all, err := c.Accounts.Repos.Repos(ctx)
	if err != nil {
		return nil, err
	}
	var readable []accounts.Repo
	for _, listed := range all {
		if role, err := c.Role(ctx, c.Identity, listed); err != nil {
			return nil, err
		} else if role != "" {
			readable = append(readable, listed)
		}
	}
	return each(pageOf(readable, page), func(listed accounts.Repo) api.Repo {
		repo, err := c.describeRepo(ctx, listed)
		if err != nil { // one repository that does not open must not hide the others
			c.Log.Error("cannot open a repository", "repo", listed.Name, "error", err)
		}
		return repo
	}), nil
}

func (c Call) describeRepo(ctx context.Context, listed accounts.Repo) (api.Repo, error) {
	role, err := c.Role(ctx, c.Identity, listed)
	out := api.Repo{Name: listed.Name, Description: listed.Description, Public: listed.Public, Role: string(role),
		URL: c.SSHURL + "/" + listed.Name, Created: listed.Created}
	if err != nil {
		return out, err
	}
	repo, err := c.Open(listed)
	if err != nil {
		return out, err
	}
	at := repo.Git.Snapshot()
	out.ID, out.Trunk, out.Head = hash(at.RepoID()), at.Trunk(), hash(at.TrunkTip())
	out.Following = followingOf(repo)
	return out, nil
}

func (c Call) repoShow(ctx context.Context, in api.RepoShow) (out api.RepoDetail, err error) {
	out.Entries = c.Repo.Git.Snapshot().Ledger().Seq
	if out.Repo, err = c.describeRepo(ctx, c.Repo.Listed()); err == nil && !in.Brief && out.Role == string(accounts.Maintainer) {
		out.Grants, err = c.grants(ctx)
	}
	if err == nil && !in.Brief {
		out.Sync, err = c.describeSync(ctx, out.Role == string(accounts.Maintainer))
	}
	return out, err
}

func (c Call) repoDelete(ctx context.Context, in api.RepoDelete) (api.Repo, error) {
	if typed, _ := accounts.RepoName(in.Repo); !strings.EqualFold(typed, c.Repo.Name) { // the guard has accepted it
		return api.Repo{}, fault.New(fault.Conflict, "%s has been renamed to %s, so nothing was deleted", typed, c.Repo.Name).
			Hint("if you mean that one, run `repo delete %s --yes`", c.Repo.Name)
	}
	if !in.Yes {
		return api.Repo{}, fault.New(fault.Usage, "deleting %s cannot be undone", c.Repo.Name).Hint("add --yes to go ahead")
	}
	out, err := c.describeRepo(ctx, c.Repo.Listed())
	if err != nil {
		c.Log.Warn("deleting a repository that does not open", "repo", c.Repo.Name, "error", err)
	}
	return out, c.DeleteRepo(ctx)
}

func (c Call) repoLog(_ context.Context, in api.RepoLog) (entries []api.Entry, err error) {
	at := c.Repo.Git.Snapshot()
	for e, err := range c.Repo.Git.LedgerAfter(max(at.Ledger().Seq-reach(in.Page), 0), at) {
		if err != nil {
			return nil, err
		}
		if at.Ledger().Seq-e.Seq >= in.Offset {
			entries = append(entries, api.Entry{Seq: e.Seq, ID: hash(e.ID), Time: e.Time, Actor: e.Actor.Name, Owner: e.Actor.Owner,
				Key: e.Actor.Key, Run: e.Actor.Run, Kind: e.Kind, Push: e.Push, Updates: e.Updates})
		}
	}
	return entries, nil
}

func printRepo(w *command.Printer, r api.RepoDetail) {
	w.Fields("name", r.Name, "description", r.Description, "id", r.ID, "url", r.URL, "trunk", r.Trunk, "head", r.Head,
		"public", r.Public, "your role", r.Role, "ledger entries", r.Entries)
	if len(r.Grants) > 0 {
		w.Line("")
		printGrants(w, r.Grants)
	}
	printFollowing(w, r)
}
