package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/core"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"golang.org/x/crypto/ssh"
)

func grantOps() []op {
	printGrant := func(w *command.Printer, g api.Grant) { printGrants(w, []api.Grant{g}) }
	return []op{
		Handle(api.RepoGrantOp, Call.repoGrant, printGrant),
		Handle(api.RepoRevokeOp, Call.repoRevoke, printGrant),
		Handle(api.RepoSignersOp, Call.repoSigners, func(w *command.Printer, s api.Signers) { w.Raw(s.AllowedSigners) }),
	}
}

func (c Call) repoGrant(ctx context.Context, in api.RepoGrant) (api.Grant, error) {
	if app, isRepo := strings.CutPrefix(in.Actor, accounts.RepoPrefix); isRepo {
		return c.grantToRepo(ctx, app, accounts.Role(in.Role))
	}
	if err := c.Accounts.Roles.Grant(ctx, c.Repo.Name, in.Actor, accounts.Role(in.Role)); err != nil {
		return api.Grant{}, err
	}
	c.Recheck(ctx)
	return c.describeGrant(ctx, accounts.Grant{Actor: in.Actor, Role: accounts.Role(in.Role)})
}

func (c Call) repoRevoke(ctx context.Context, in api.RepoRevoke) (api.Grant, error) {
	if app, isRepo := strings.CutPrefix(in.Actor, accounts.RepoPrefix); isRepo {
		return c.revokeFromRepo(ctx, app)
	}
	if err := c.Accounts.Roles.Revoke(ctx, c.Repo.Name, in.Actor); err != nil {
		return api.Grant{}, err
	}
	c.Recheck(ctx)
	return c.describeGrant(ctx, accounts.Grant{Actor: in.Actor})
}

func (c Call) grantToRepo(ctx context.Context, name string, role accounts.Role) (api.Grant, error) {
	if role != accounts.Reader {
		return api.Grant{}, fault.New(fault.Invalid, "a repository can only be a reader, not a %s", role).Hint("give the role reader")
	}
	app, err := c.GrantToRepo(ctx, name)
	if err != nil {
		return api.Grant{}, err
	}
	return c.describeRepoGrant(app.Name), nil
}

func (c Call) revokeFromRepo(ctx context.Context, typed string) (api.Grant, error) {
	name, err := accounts.RepoName(typed)
	if err != nil {
		return api.Grant{}, err
	}
	if err := c.RevokeFromRepo(ctx, name); err != nil {
		return api.Grant{}, err
	}
	c.Recheck(ctx)
	out := api.Grant{Actor: accounts.RepoPrefix + name}
	if c.Repo.Listed().Public {
		out.Effective = string(accounts.Reader)
	}
	return out, nil
}

func (c Call) describeRepoGrant(app string) api.Grant {
	return api.Grant{Actor: accounts.RepoPrefix + app, Role: string(accounts.Reader), Effective: string(accounts.Reader),
		Note: fmt.Sprintf("the runs and checks of %s may fetch %s, so the readers of %[1]s gain %[2]s", app, c.Repo.Name)}
}

// grants lists the roles of actors, and then those of repositories.
func (c Call) grants(ctx context.Context) ([]api.Grant, error) {
	grants, err := c.Accounts.Roles.Grants(ctx, c.Repo.Name)
	if err != nil {
		return nil, err
	}
	out := make([]api.Grant, len(grants))
	for i, grant := range grants {
		if out[i], err = c.describeGrant(ctx, grant); err != nil {
			return nil, err
		}
	}
	apps, err := c.Accounts.Roles.GranteeRepos(ctx, c.Repo.Listed())
	if err != nil {
		return nil, err
	}
	return append(out, each(apps, c.describeRepoGrant)...), nil
}

func (c Call) describeGrant(ctx context.Context, grant accounts.Grant) (api.Grant, error) {
	actor, err := c.Accounts.Actors.Actor(ctx, grant.Actor)
	if err != nil {
		return api.Grant{}, err
	}
	effective, err := c.Role(ctx, core.Identity{Account: actor}, c.Repo.Listed())
	return api.Grant{Actor: actor.Name, Role: string(grant.Role), Effective: string(effective)}, err
}

func (c Call) repoSigners(ctx context.Context, _ api.InRepo) (api.Signers, error) {
	lines, err := c.Repo.Git.SignersByName()
	actors, listErr := c.Accounts.Actors.Actors(ctx, "")
	if err = cmp.Or(err, listErr); err != nil {
		return api.Signers{}, err
	}
	for _, actor := range actors {
		keys, err := c.writersKeys(ctx, actor)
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

func (c Call) writersKeys(ctx context.Context, actor accounts.Actor) ([]ssh.PublicKey, error) {
	role, err := c.Role(ctx, core.Identity{Account: actor}, c.Repo.Listed())
	if err != nil || role == "" || role == accounts.Reader || actor.Disabled || actor.OwnerDisabled {
		return nil, err
	}
	own, err := c.Accounts.Actors.Keys(ctx, actor.Name)
	if err != nil {
		return nil, err
	}
	held, err := c.Accounts.SigningKeys.PublicKey(ctx, actor.Name)
	if err != nil {
		return nil, err
	}
	// A follower publishes no keys in the repository, so only this list vouches for what it signed before a rotation.
	retired, err := c.Accounts.SigningKeys.RetiredKeys(ctx, actor.Name)
	if err != nil {
		return nil, err
	}
	return append(append(each(own, func(k accounts.Key) ssh.PublicKey { return k.Public }), held), retired...), nil
}

func printGrants(w *command.Printer, grants []api.Grant) {
	table("ACTOR ROLE NOTE", func(g api.Grant) []string {
		note := g.Note
		switch {
		case g.Effective == g.Role:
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
