package ops

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/core"
	"github.com/bailey-forge/bailey/refs"
	"golang.org/x/crypto/ssh"
)

func grantOps() []op {
	printGrant := func(w *command.Printer, g api.Grant) { printGrants(w, []api.Grant{g}) }
	return []op{
		command.Define(spec[api.RepoGrant, api.Grant]{Name: "repo grant", Summary: "Give an actor a role on a repository",
			Details: "Readers read everything. Writers also push to their own Places. Maintainers also promote, discard and grant.",
			Needs:   access.Maintain, Run: Call.repoGrant, Print: printGrant}),
		command.Define(spec[api.RepoRevoke, api.Grant]{Name: "repo revoke", Summary: "Take an actor's role away, at once",
			Needs: access.Maintain, Run: Call.repoRevoke, Print: printGrant}),
		command.Define(spec[api.InRepo, api.Signers]{Name: "repo signers", Summary: "Print an allowed_signers file for git verify-commit",
			Details: "It holds the forge's key, every key that the forge has signed with here, and the keys of those who may write now.",
			Needs:   access.Read, Run: Call.repoSigners,
			Print: func(w *command.Printer, s api.Signers) { w.Raw(s.AllowedSigners) }}),
	}
}

func (c Call) repoGrant(ctx context.Context, in api.RepoGrant) (api.Grant, error) {
	if err := c.Accounts.Grant(ctx, c.Repo.Name, in.Actor, accounts.Role(in.Role)); err != nil {
		return api.Grant{}, err
	}
	c.Recheck(ctx)
	return c.describeGrant(ctx, accounts.Grant{Actor: in.Actor, Role: accounts.Role(in.Role)})
}

func (c Call) repoRevoke(ctx context.Context, in api.RepoRevoke) (api.Grant, error) {
	if err := c.Accounts.Revoke(ctx, c.Repo.Name, in.Actor); err != nil {
		return api.Grant{}, err
	}
	c.Recheck(ctx)
	return c.describeGrant(ctx, accounts.Grant{Actor: in.Actor})
}

func (c Call) grants(ctx context.Context) ([]api.Grant, error) {
	grants, err := c.Accounts.Grants(ctx, c.Repo.Name)
	out := make([]api.Grant, len(grants))
	for i := 0; i < len(grants) && err == nil; i++ {
		out[i], err = c.describeGrant(ctx, grants[i])
	}
	return out, err
}

func (c Call) describeGrant(ctx context.Context, grant accounts.Grant) (api.Grant, error) {
	actor, err := c.Accounts.Actor(ctx, grant.Actor)
	if err != nil {
		return api.Grant{}, err
	}
	effective, err := c.Role(ctx, core.Identity{Account: actor}, c.Repo.Repo)
	return api.Grant{Actor: actor.Name, Role: string(grant.Role), Effective: string(effective)}, err
}

func (c Call) repoSigners(ctx context.Context, _ api.InRepo) (api.Signers, error) {
	lines, err := c.Repo.Git.SignersByName()
	actors, listErr := c.Accounts.Actors(ctx, "")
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
	role, err := c.Role(ctx, core.Identity{Account: actor}, c.Repo.Repo)
	if err != nil || role == "" || role == accounts.Reader || actor.Disabled || actor.OwnerDisabled {
		return nil, err
	}
	own, err := c.Accounts.Keys(ctx, actor.Name)
	held, heldErr := ssh.NewPublicKey(actor.SigningKey.Public())
	return append(each(own, func(k accounts.Key) ssh.PublicKey { return k.Public }), held), cmp.Or(err, heldErr)
}

func printGrants(w *command.Printer, grants []api.Grant) {
	table("ACTOR ROLE NOTE", func(g api.Grant) []string {
		var note string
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
