package accounts

import (
	"context"
	"database/sql"
	"errors"
)

// GrantToGroup gives a group a role on a repository, in place of any that it had. It returns the group's name as it was created.
func (s RoleStore) GrantToGroup(ctx context.Context, repo Repo, group string, role Role) (name string, err error) {
	if role, err = parseRole(string(role)); err != nil {
		return "", err
	}
	err = s.audited(ctx, "repo grant", GroupPrefix+group, string(role)+" of "+repo.Name, func(tx *sql.Tx) (err error) {
		if name, err = groupIn(ctx, tx, group); err != nil {
			return err
		}
		return changeRows(ctx, tx, NoRepo(repo.Name),
			"REPLACE INTO group_grants (repo, group_name, role) SELECT dir, ?, ? FROM repos WHERE dir = ?", name, role, repo.Dir)
	})
	return name, err
}

// RevokeFromGroup undoes [RoleStore.GrantToGroup]. Having no role is not an error.
func (s RoleStore) RevokeFromGroup(ctx context.Context, repo Repo, group string) error {
	return s.audited(ctx, "repo revoke", GroupPrefix+group, repo.Name, func(tx *sql.Tx) error {
		if _, err := groupIn(ctx, tx, group); err != nil {
			return err
		}
		return changeRows(ctx, tx, nil, "DELETE FROM group_grants WHERE repo = ? AND group_name = ?", repo.Dir, group)
	})
}

// GroupGrants lists the roles of groups on a repository, by name. Each name has [GroupPrefix].
func (s RoleStore) GroupGrants(ctx context.Context, repo Repo) ([]Grant, error) {
	return readAll(ctx, s.database, scanGrant, "SELECT ? || group_name, role FROM group_grants WHERE repo = ? ORDER BY group_name", GroupPrefix, repo.Dir)
}

// GroupRole returns the highest role that any of an actor's groups was granted, or "".
func (s RoleStore) GroupRole(ctx context.Context, repo Repo, actor string) (Role, error) {
	role, err := readOne(ctx, s.database, scanValue[Role], `
		SELECT role FROM members JOIN group_grants USING (group_name) WHERE repo = ? AND actor = ?
		ORDER BY role = 'maintainer' DESC, role = 'writer' DESC LIMIT 1`, repo.Dir, actor)
	if errors.Is(err, sql.ErrNoRows) {
		return "", nil
	}
	return role, err
}
