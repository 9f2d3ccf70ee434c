// Package repos handles the operations that create, show, edit and delete repositories, and those that grant roles on them.
package repos

import (
	"context"
	"log/slog"
	"slices"
	"strconv"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"golang.org/x/crypto/ssh"
)

// Config is all that the feature can reach.
type Config struct {
	Host            Host
	Repos           accounts.RepoStore
	Roles           accounts.RoleStore
	Actors          accounts.ActorStore
	SigningKeys     PublicKeys
	Sealer          accounts.Sealer // seals a renamed repository's secrets again
	Federation      Federation
	ForgetRunCaches func(*host.Repo)
	SSHURL          string
	Log             *slog.Logger
}

// Host is the part of [host.Host] that this feature uses.
type Host interface {
	CreateRepo(ctx context.Context, c *host.Call, name, trunk string, public bool) (accounts.Repo, error)
	DeleteRepo(context.Context, *host.Call) error
	EditRepo(context.Context, *host.Call, accounts.RepoEdit, accounts.Sealer) error
	Use(ctx context.Context, name string, use func(*host.Repo) error) error
}

// Service describes repositories for other features too.
type Service struct {
	Config
}

// New has no effects. The host starts the service.
func New(config Config) *Service { return &Service{Config: config} }

// PublicKeys are those with which the forge signs, or once signed, for an actor.
type PublicKeys interface {
	PublicKey(ctx context.Context, actor string) (ssh.PublicKey, error)
	RetiredKeys(ctx context.Context, actor string) ([]ssh.PublicKey, error)
}

// Federation says how a repository stands with other forges.
type Federation interface {
	Following(*host.Repo) api.Following
	DescribeSync(ctx context.Context, c *host.Call, maintains bool) (api.Sync, error)
}

// Feature is what the package adds to a forge.
func (svc *Service) Feature() ops.Feature {
	return ops.Feature{Ops: slices.Concat(svc.repoOps(), svc.grantOps())}
}

func printFollowing(w *command.Printer, r api.RepoDetail) {
	if r.Home != "" {
		w.Line("")
		w.Fields("home", r.Home, "access", r.Access, "last sync", view.Time(r.LastSync), "pending changes", r.Pending)
	}
	if r.Fault != "" {
		w.Block("\nfault: " + r.Fault)
	}
	if r.Proof != nil {
		w.Block("\nThe entry here:\n\n" + r.Proof.Ours + "\nThe entry at " + r.Home + ":\n\n" + r.Proof.Theirs)
	}
	if view.PrintRefused(w, r); len(r.Shares) > 0 {
		w.Line("")
		view.PrintShares(w, r.Shares)
	}
}

func (svc *Service) repoOps() []ops.Op {
	return []ops.Op{
		ops.Handle(api.RepoCreateOp, svc.repoCreate, func(w *command.Printer, r api.Repo) {
			w.Line("Created %s. To import a repository, run in its clone:\n  git push %s %s", r.Name, r.URL, "HEAD")
		}),
		ops.Handle(api.RepoListOp, svc.repoList, view.Table("NAME TRUNK ROLE URL", func(r api.Repo) []string { return []string{r.Name, r.Trunk, r.Role, r.URL} })),
		ops.Handle(api.RepoShowOp, svc.Show, printRepo),
		ops.Handle(api.RepoEditOp, svc.repoEdit, printEdited),
		ops.Handle(api.RepoDeleteOp, svc.repoDelete, func(w *command.Printer, r api.Repo) { w.Line("Deleted %s.", r.Name) }),
		ops.Handle(api.RepoLogOp, repoLog, view.Table("SEQ TIME ACTOR KIND UPDATES", func(e api.Entry) []string {
			return []string{strconv.Itoa(e.Seq), view.Time(e.Time), e.Actor, e.Kind, view.DescribeUpdates(e.Updates)}
		})),
	}
}

func (svc *Service) repoCreate(ctx context.Context, c *host.Call, in api.RepoCreate) (api.Repo, error) {
	name, err := accounts.RepoName(in.Name)
	if err != nil {
		return api.Repo{}, err
	}
	if in.Trunk != "" {
		if err := refs.CheckName(refs.Heads + in.Trunk); err != nil {
			return api.Repo{}, err
		}
	}
	listed, err := svc.Host.CreateRepo(ctx, c, name, in.Trunk, in.Public)
	if err != nil {
		return api.Repo{}, err
	}
	return svc.Describe(ctx, c, listed)
}

func (svc *Service) repoList(ctx context.Context, c *host.Call, in api.RepoList) ([]api.Repo, error) {
	all, err := svc.Repos.Repos(ctx)
	if err != nil {
		return nil, err
	}
	var readable []accounts.Repo
	for _, listed := range all {
		if !strings.Contains(strings.ToLower(listed.Name+"\n"+listed.Description), strings.ToLower(in.Match)) {
			continue
		}
		if role, err := c.Role(ctx, c.Identity, listed); err != nil {
			return nil, err
		} else if role != "" {
			readable = append(readable, listed)
		}
	}
	return ops.Each(ops.PageOf(readable, in.Page), func(listed accounts.Repo) api.Repo {
		repo, err := svc.Describe(ctx, c, listed)
		if err != nil { // one repository that does not open must not hide the others
			svc.Log.Error("cannot open a repository", "repo", listed.Name, "error", err)
		}
		return repo
	}), nil
}

// Describe opens a repository that the caller may read, and describes it.
func (svc *Service) Describe(ctx context.Context, c *host.Call, listed accounts.Repo) (api.Repo, error) {
	role, err := c.Role(ctx, c.Identity, listed)
	out := api.Repo{Name: listed.Name, Description: listed.Description, Public: listed.Public, Role: string(role),
		URL: svc.SSHURL + "/" + listed.Name, Created: listed.Created}
	if err != nil {
		return out, err
	}
	repo, err := c.Open(listed)
	if err != nil {
		return out, err
	}
	at := repo.Git.Snapshot()
	out.ID, out.Trunk, out.Head = view.Hash(at.RepoID()), at.Trunk(), view.Hash(at.TrunkTip())
	out.Following = svc.Federation.Following(repo)
	return out, nil
}

// Show is `repo show` for the call's repository.
func (svc *Service) Show(ctx context.Context, c *host.Call, in api.RepoShow) (out api.RepoDetail, err error) {
	out.Entries = c.Repo.Git.Snapshot().Ledger().Seq
	if out.Repo, err = svc.Describe(ctx, c, c.Repo.Listed()); err == nil && !in.Brief && out.Role == string(accounts.Maintainer) {
		out.Grants, err = svc.grants(ctx, c)
		view.WarnOfWorkflows(ctx, c.Repo)
	}
	if err == nil && !in.Brief {
		out.Sync, err = svc.Federation.DescribeSync(ctx, c, out.Role == string(accounts.Maintainer))
	}
	return out, err
}

func (svc *Service) repoDelete(ctx context.Context, c *host.Call, in api.RepoDelete) (api.Repo, error) {
	if typed, _ := accounts.RepoName(in.Repo); !strings.EqualFold(typed, c.Repo.Name) { // the guard has accepted it
		return api.Repo{}, fault.New(fault.Conflict, "%s has been renamed to %s, so nothing was deleted", typed, c.Repo.Name).
			Hint("if you mean that one, run `repo delete %s --yes`", c.Repo.Name)
	}
	if !in.Yes {
		return api.Repo{}, fault.New(fault.Usage, "deleting %s cannot be undone", c.Repo.Name).Hint("add --yes to go ahead")
	}
	out, err := svc.Describe(ctx, c, c.Repo.Listed())
	if err != nil {
		svc.Log.Warn("deleting a repository that does not open", "repo", c.Repo.Name, "error", err)
	}
	return out, svc.Host.DeleteRepo(ctx, c)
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
