package host

import (
	"cmp"
	"context"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/internal/fault"
)

// Rights says what an actor may do. It gathers the facts from the accounts, and OpenFGA decides.
type Rights struct {
	accounts *accounts.Store
	access   *access.Checker
}

// Role is the most that someone may really do in a repository, whatever they were granted.
func (rights Rights) Role(ctx context.Context, who Identity, listed accounts.Repo) (accounts.Role, error) {
	question, err := rights.question(ctx, who, listed)
	if err != nil {
		return "", err
	}
	for _, rank := range []struct {
		needs access.Permission
		role  accounts.Role
	}{{access.Maintain, accounts.Maintainer}, {access.Write, accounts.Writer}, {access.Read, accounts.Reader}} {
		if allowed, err := rights.allowed(ctx, question, rank.needs); allowed || err != nil {
			return rank.role, err
		}
	}
	return "", nil
}

// Require refuses an actor, who is not calling, unless they are active and have a permission on a repository.
func (rights Rights) Require(ctx context.Context, r *Repo, name string, permission access.Permission) (accounts.Actor, error) {
	account, err := rights.accounts.Actors.Actor(ctx, name)
	if err != nil {
		return account, err
	}
	if err := account.Active(time.Now()); err != nil {
		return account, err
	}
	question, err := rights.question(ctx, Identity{Account: account}, r.Listed())
	if err != nil {
		return account, err
	}
	if allowed, err := rights.allowed(ctx, question, permission); allowed || err != nil {
		return account, err
	}
	role := map[access.Permission]accounts.Role{access.Write: accounts.Writer, access.Maintain: accounts.Maintainer}[permission]
	return account, fault.New(fault.Denied, "%s is not a %s of %s", account.Name, role, r.Name).Hint("a maintainer can run `repo grant %s %s %s`", r.Name, account.Name, role)
}

func (rights Rights) check(ctx context.Context, who Identity, need Need) (listed accounts.Repo, err error) {
	if need.Repo != "" {
		name, err := accounts.RepoName(need.Repo)
		if err != nil {
			return listed, err
		}
		if need.dir != "" {
			listed, err = rights.accounts.Repos.RepoByDir(ctx, need.dir)
		} else {
			listed, err = rights.accounts.Repos.Repo(ctx, name)
		}
		if fault.KindOf(err) == fault.NotFound {
			return listed, accounts.NoRepo(name)
		} else if err != nil {
			return listed, err
		}
		need.Repo = name
	}
	question, err := rights.question(ctx, who, listed)
	if err != nil {
		return listed, err
	}
	if need.Actor != "" {
		target, err := rights.accounts.Actors.Actor(ctx, need.Actor)
		if err != nil {
			return listed, err
		}
		question.Actor = &access.Target{Name: target.Name, Owner: target.Owner}
	}
	if allowed, err := rights.allowed(ctx, question, need.Permission); allowed || err != nil {
		return listed, err
	}
	if need.Repo != "" {
		if reads, err := rights.allowed(ctx, question, access.Read); err != nil {
			return listed, err
		} else if !reads {
			return listed, accounts.NoRepo(need.Repo)
		}
	}
	return listed, denial(who, need)
}

func (rights Rights) allowed(ctx context.Context, question access.Question, permission access.Permission) (bool, error) {
	question.Permission = permission
	return rights.access.Allowed(ctx, question)
}

// question states the facts about a caller, and about a repository unless that is zero.
func (rights Rights) question(ctx context.Context, who Identity, listed accounts.Repo) (q access.Question, err error) {
	account := who.Account
	q.Caller = access.Subject{Name: account.Name, Agent: account.Kind == accounts.Agent, Owner: account.Owner, Admin: account.Admin}
	if who.Run != nil {
		q.Caller.Run = &access.Run{Place: who.Run.Place}
	}
	if account.Owner != "" {
		owner, err := rights.accounts.Actors.Actor(ctx, account.Owner)
		if err != nil {
			return q, err
		}
		q.Caller.OwnerAdmin = owner.Admin
	}
	if listed.Name == "" {
		return q, nil
	}
	q.Repo = &access.Repo{Public: listed.Public, RunsHere: who.Run != nil && who.Run.RepoDir == listed.Dir}
	if q.Repo.CallerRole, q.Repo.CallerGroupRole, err = rights.granted(ctx, listed, account.Name); err != nil {
		return q, err
	}
	if account.Owner != "" {
		q.Repo.OwnerRole, q.Repo.OwnerGroupRole, err = rights.granted(ctx, listed, account.Owner)
	}
	return q, err
}

// granted returns the role that an actor was granted by name, and the highest that their groups were.
func (rights Rights) granted(ctx context.Context, listed accounts.Repo, actor string) (own, ofGroups accounts.Role, err error) {
	if own, err = rights.accounts.Roles.Role(ctx, listed.Name, actor); err != nil {
		return "", "", err
	}
	ofGroups, err = rights.accounts.Roles.GroupRole(ctx, listed, actor)
	return own, ofGroups, err
}

func denial(who Identity, need Need) error {
	name := who.Account.Name
	deny := func(format string, args ...any) *fault.Error {
		return fault.New(fault.Denied, "permission denied: "+format, args...)
	}
	switch {
	case name == "":
		return deny("you are not signed in").Hint("connect with a key that the forge knows")
	case who.Run != nil && need.Permission != access.Write:
		return deny("a run may not do this").Hint("do it from outside the run, as %s", name)
	case need.Permission == access.Write && who.Account.Owner != "":
		return deny("%s may only read %s", name, need.Repo).
			Hint("a maintainer can run `repo grant %s %s writer`; your owner, %s, must be a writer too", need.Repo, name, who.Account.Owner)
	case need.Permission == access.Write:
		return deny("%s may only read %s", name, need.Repo).Hint("a maintainer can run `repo grant %s %s writer`", need.Repo, name)
	case need.Permission == access.Maintain:
		return deny("only a human maintainer of %s may do this", need.Repo).Hint("ask one of them")
	case need.Permission == access.Administer:
		return deny("only an admin may do this").Hint("ask one of the forge's admins")
	case need.Actor != "":
		return deny("%s may not do this for %s", name, need.Actor).Hint("ask that human, the agent's owner or an admin")
	}
	return deny("only a human may do this, in person").Hint("ask %s", cmp.Or(who.Account.Owner, name))
}
