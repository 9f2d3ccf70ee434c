package repos

import (
	"cmp"
	"context"
	"fmt"
	"slices"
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

func (svc *Service) grantOps() []ops.Op {
	printGrant := func(w *command.Printer, g api.Grant) { printGrants(w, []api.Grant{g}) }
	return []ops.Op{
		ops.Handle(api.RepoGrantOp, svc.repoGrant, printGrant),
		ops.Handle(api.RepoRevokeOp, svc.repoRevoke, printGrant),
		ops.Handle(api.RepoSignersOp, svc.repoSigners, func(w *command.Printer, s api.Signers) { w.Raw(s.AllowedSigners) }),
	}
}

func (svc *Service) repoGrant(ctx context.Context, c *host.Call, in api.RepoGrant) (api.Grant, error) {
	if app, isRepo := strings.CutPrefix(in.Actor, accounts.RepoPrefix); isRepo {
		return svc.grantToRepo(ctx, c, app, accounts.Role(in.Role))
	}
	if group, isGroup := strings.CutPrefix(in.Actor, accounts.GroupPrefix); isGroup {
		return svc.grantToGroup(ctx, c, group, accounts.Role(in.Role))
	}
	if err := svc.Roles.Grant(ctx, c.Repo.Name, in.Actor, accounts.Role(in.Role)); err != nil {
		return api.Grant{}, err
	}
	c.Recheck(ctx)
	return svc.describeGrant(ctx, c, accounts.Grant{Actor: in.Actor, Role: accounts.Role(in.Role)})
}

func (svc *Service) repoRevoke(ctx context.Context, c *host.Call, in api.RepoRevoke) (api.Grant, error) {
	if app, isRepo := strings.CutPrefix(in.Actor, accounts.RepoPrefix); isRepo {
		return svc.revokeFromRepo(ctx, c, app)
	}
	if group, isGroup := strings.CutPrefix(in.Actor, accounts.GroupPrefix); isGroup {
		return svc.revokeFromGroup(ctx, c, group)
	}
	if err := svc.Roles.Revoke(ctx, c.Repo.Name, in.Actor); err != nil {
		return api.Grant{}, err
	}
	c.Recheck(ctx)
	return svc.describeGrant(ctx, c, accounts.Grant{Actor: in.Actor})
}

func (svc *Service) grantToGroup(ctx context.Context, c *host.Call, group string, role accounts.Role) (api.Grant, error) {
	name, err := svc.Roles.GrantToGroup(ctx, c.Repo.Listed(), group, role)
	if err != nil {
		return api.Grant{}, err
	}
	c.Recheck(ctx)
	return describeGroupGrant(accounts.Grant{Actor: accounts.GroupPrefix + name, Role: role}), nil
}

func (svc *Service) revokeFromGroup(ctx context.Context, c *host.Call, group string) (api.Grant, error) {
	if err := svc.Roles.RevokeFromGroup(ctx, c.Repo.Listed(), group); err != nil {
		return api.Grant{}, err
	}
	c.Recheck(ctx)
	return api.Grant{Actor: accounts.GroupPrefix + group}, nil
}

func describeGroupGrant(grant accounts.Grant) api.Grant {
	return api.Grant{Actor: grant.Actor, Role: string(grant.Role), Effective: string(grant.Role)}
}

// grantToRepo lets the runs and checks of another repository, which the caller must read, fetch the call's.
func (svc *Service) grantToRepo(ctx context.Context, c *host.Call, name string, role accounts.Role) (api.Grant, error) {
	if role != accounts.Reader {
		return api.Grant{}, fault.New(fault.Invalid, "a repository can only be a reader, not a %s", role).Hint("give the role reader")
	}
	app, err := c.Readable(ctx, name)
	if err != nil {
		return api.Grant{}, err
	}
	if err := svc.Roles.GrantToRepo(ctx, c.Repo.Listed(), app); err != nil {
		return api.Grant{}, err
	}
	return describeRepoGrant(c.Repo, app.Name), nil
}

// revokeFromRepo also drops the other repository's caches, which may hold files of this one.
func (svc *Service) revokeFromRepo(ctx context.Context, c *host.Call, typed string) (api.Grant, error) {
	name, err := accounts.RepoName(typed)
	if err != nil {
		return api.Grant{}, err
	}
	if err := svc.Roles.RevokeFromRepo(ctx, c.Repo.Listed(), name); err != nil {
		return api.Grant{}, err
	}
	err = svc.Host.Use(ctx, name, func(app *host.Repo) error {
		svc.ForgetRunCaches(app)
		return nil
	})
	if err != nil {
		return api.Grant{}, err
	}
	c.Recheck(ctx)
	out := api.Grant{Actor: accounts.RepoPrefix + name}
	if c.Repo.Listed().Public {
		out.Effective = string(accounts.Reader)
	}
	return out, nil
}

func describeRepoGrant(repo *host.Repo, app string) api.Grant {
	return api.Grant{Actor: accounts.RepoPrefix + app, Role: string(accounts.Reader), Effective: string(accounts.Reader),
		Note: fmt.Sprintf("the runs and checks of %s may fetch %s, so the readers of %[1]s gain %[2]s", app, repo.Name)}
}

// grants lists the roles of actors, then those of groups, and then those of repositories.
func (svc *Service) grants(ctx context.Context, c *host.Call) ([]api.Grant, error) {
	grants, err := svc.Roles.Grants(ctx, c.Repo.Name)
	if err != nil {
		return nil, err
	}
	out := make([]api.Grant, len(grants))
	for i, grant := range grants {
		if out[i], err = svc.describeGrant(ctx, c, grant); err != nil {
			return nil, err
		}
	}
	groups, err := svc.Roles.GroupGrants(ctx, c.Repo.Listed())
	if err != nil {
		return nil, err
	}
	out = append(out, ops.Each(groups, describeGroupGrant)...)
	apps, err := svc.Roles.GranteeRepos(ctx, c.Repo.Listed())
	if err != nil {
		return nil, err
	}
	return append(out, ops.Each(apps, func(app string) api.Grant { return describeRepoGrant(c.Repo, app) })...), nil
}

func (svc *Service) describeGrant(ctx context.Context, c *host.Call, grant accounts.Grant) (api.Grant, error) {
	actor, err := svc.Actors.Actor(ctx, grant.Actor)
	if err != nil {
		return api.Grant{}, err
	}
	effective, err := c.Role(ctx, host.Identity{Account: actor}, c.Repo.Listed())
	if err != nil {
		return api.Grant{}, err
	}
	out := api.Grant{Actor: actor.Name, Role: string(grant.Role), Effective: string(effective)}
	ofGroups, err := svc.Roles.GroupRole(ctx, c.Repo.Listed(), actor.Name)
	if effective != grant.Role && effective == ofGroups && effective != "" {
		out.Note = "is a " + out.Effective + " through a group"
	}
	return out, err
}

func (svc *Service) repoSigners(ctx context.Context, c *host.Call, _ api.InRepo) (api.Signers, error) {
	lines, err := c.Repo.Git.SignersByName()
	if err != nil {
		return api.Signers{}, err
	}
	actors, err := svc.Actors.Actors(ctx, "")
	if err != nil {
		return api.Signers{}, err
	}
	for _, actor := range actors {
		keys, err := svc.writersKeys(ctx, c, actor)
		if err != nil {
			return api.Signers{}, err
		}
		for _, key := range keys {
			lines = append(lines, refs.SignerLine(actor.Name, key))
		}
	}
	slices.Sort(lines)
	return api.Signers{AllowedSigners: strings.Join(slices.Compact(lines), "")}, nil
}

func (svc *Service) writersKeys(ctx context.Context, c *host.Call, actor accounts.Actor) ([]ssh.PublicKey, error) {
	role, err := c.Role(ctx, host.Identity{Account: actor}, c.Repo.Listed())
	if err != nil || role == "" || role == accounts.Reader || actor.Disabled || actor.OwnerDisabled {
		return nil, err
	}
	own, err := svc.Actors.Keys(ctx, actor.Name)
	if err != nil {
		return nil, err
	}
	held, err := svc.SigningKeys.PublicKey(ctx, actor.Name)
	if err != nil {
		return nil, err
	}
	// A follower publishes no keys in the repository, so only this list vouches for what it signed before a rotation.
	retired, err := svc.SigningKeys.RetiredKeys(ctx, actor.Name)
	if err != nil {
		return nil, err
	}
	return append(append(ops.Each(own, func(k accounts.Key) ssh.PublicKey { return k.Public }), held), retired...), nil
}

func printGrants(w *command.Printer, grants []api.Grant) {
	view.Table("ACTOR ROLE NOTE", func(g api.Grant) []string {
		note := g.Note
		switch {
		case g.Effective == g.Role, note != "":
		case g.Effective == string(accounts.Maintainer):
			note = "maintains it as an admin"
		case g.Role == "":
			note = "reads it because it is public"
		default:
			note = "has " + cmp.Or(g.Effective, "no role") + " for now: an agent never has more than its owner"
		}
		return []string{g.Actor, cmp.Or(g.Role, "none"), note}
	})(w, grants)
}
