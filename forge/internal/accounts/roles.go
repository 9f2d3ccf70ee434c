package accounts

import (
	"context"
	"database/sql"
	"errors"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
)

// RoleStore holds the roles that actors and other repositories have on a repository.
type RoleStore struct{ *database }

// Role is what an actor was granted on a repository. The empty Role is no grant.
type Role string

// The roles, each including those before it.
const (
	Reader     Role = "reader"
	Writer     Role = "writer"
	Maintainer Role = "maintainer"
)

// parseRole reads a role's name in any letter case.
func parseRole(typed string) (Role, error) {
	switch role := Role(strings.ToLower(strings.TrimSpace(typed))); role {
	case Reader, Writer, Maintainer:
		return role, nil
	}
	return "", fault.New(fault.Invalid, "%s is not a role", quote(typed)).Hint("use reader, writer or maintainer")
}

// Grant is one actor's role on a repository.
type Grant struct {
	Actor string
	Role  Role
}

// Grant gives an actor a role on a repository, in place of any that it had.
func (s RoleStore) Grant(ctx context.Context, repo, actor string, role Role) error {
	role, err := parseRole(string(role))
	if err != nil {
		return err
	}
	return s.audited(ctx, "repo grant", actor, string(role)+" of "+repo, func(tx *sql.Tx) error { return grant(ctx, tx, repo, actor, role) })
}

func grant(ctx context.Context, tx *sql.Tx, repo, actor string, role Role) error {
	grantee, err := actorIn(ctx, tx, actor)
	if err != nil {
		return err
	}
	if role == Maintainer && grantee.Kind != Human {
		return fault.New(fault.Invalid, "%s is an agent, and only a human can be a maintainer", grantee.Name).
			Hint("grant it writer, and let a human promote its work")
	}
	return changeRows(ctx, tx, NoRepo(repo),
		"INSERT OR REPLACE INTO grants (repo, actor, role) SELECT name, ?, ? FROM repos WHERE name = ?",
		grantee.Name, role, repo)
}

// Revoke takes away an actor's role on a repository. Having none is not an error.
func (s RoleStore) Revoke(ctx context.Context, repo, actor string) error {
	if _, err := RepoStore(s).Repo(ctx, repo); err != nil {
		return err
	}
	return s.audited(ctx, "repo revoke", actor, repo, func(tx *sql.Tx) error {
		if _, err := actorIn(ctx, tx, actor); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, "DELETE FROM grants WHERE repo = ? AND actor = ?", repo, actor)
		return err
	})
}

// Role returns the role granted to an actor: "" if there is none, or no such actor or repository.
func (s RoleStore) Role(ctx context.Context, repo, actor string) (Role, error) {
	role, err := readOne(ctx, s.database, scanValue[Role], "SELECT role FROM grants WHERE repo = ? AND actor = ?", repo, actor)
	if errors.Is(err, sql.ErrNoRows) {
		return "", nil
	}
	return role, err
}

// Grants lists the roles on a repository, by actor name.
func (s RoleStore) Grants(ctx context.Context, repo string) ([]Grant, error) {
	if _, err := RepoStore(s).Repo(ctx, repo); err != nil {
		return nil, err
	}
	return readAll(ctx, s.database, scanGrant, "SELECT actor, role FROM grants WHERE repo = ? ORDER BY actor", repo)
}

func scanGrant(r row) (g Grant, err error) {
	err = r.Scan(&g.Actor, &g.Role)
	return g, err
}
