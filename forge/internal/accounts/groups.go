package accounts

import (
	"context"
	"database/sql"
	"errors"

	"github.com/bailey-forge/bailey/internal/fault"
)

// GroupPrefix marks a grantee that is a group, as in group:backend.
const GroupPrefix = "group:"

// GroupStore holds the groups and their members.
type GroupStore struct{ *database }

// Group is a named set of actors.
type Group struct {
	Name    string
	Members []string // in order
}

// Create adds a group with no members.
func (s GroupStore) Create(ctx context.Context, name string) error {
	if flaw := wordFlaw(name); flaw != "" {
		return fault.New(fault.Invalid, "the group name %s %s", quote(name), flaw).Hint("use a name like backend")
	}
	taken := fault.New(fault.Conflict, "there is a group named %s already", name).Hint("`group list` shows its members")
	return s.audited(ctx, "group create", GroupPrefix+name, "", func(tx *sql.Tx) error {
		return changeRows(ctx, tx, taken, "INSERT OR IGNORE INTO groups (name) VALUES (?)", name)
	})
}

// Delete removes a group, and every role that was granted to it.
func (s GroupStore) Delete(ctx context.Context, name string) error {
	return s.audited(ctx, "group delete", GroupPrefix+name, "", func(tx *sql.Tx) error {
		return changeRows(ctx, tx, noGroup(name), "DELETE FROM groups WHERE name = ?", name)
	})
}

// Add makes an actor a member. Being one already is not an error.
func (s GroupStore) Add(ctx context.Context, group, actor string) error {
	return s.changeMember(ctx, "group add", group, actor, "INSERT OR IGNORE INTO members (group_name, actor) VALUES (?, ?)")
}

// Remove takes an actor out of a group. Not being in it is not an error.
func (s GroupStore) Remove(ctx context.Context, group, actor string) error {
	return s.changeMember(ctx, "group remove", group, actor, "DELETE FROM members WHERE group_name = ? AND actor = ?")
}

func (s GroupStore) changeMember(ctx context.Context, action, group, actor, statement string) error {
	return s.audited(ctx, action, actor, GroupPrefix+group, func(tx *sql.Tx) error {
		name, err := groupIn(ctx, tx, group)
		if err != nil {
			return err
		}
		member, err := actorIn(ctx, tx, actor)
		if err != nil {
			return err
		}
		return changeRows(ctx, tx, nil, statement, name, member.Name)
	})
}

// Group finds a group by its name in any letter case.
func (s GroupStore) Group(ctx context.Context, name string) (g Group, err error) {
	g.Name, err = readOne(ctx, s.database, scanValue[string], "SELECT name FROM groups WHERE name = ?", name)
	if errors.Is(err, sql.ErrNoRows) {
		return g, noGroup(name)
	}
	if err != nil {
		return g, err
	}
	g.Members, err = readAll(ctx, s.database, scanValue[string], "SELECT actor FROM members WHERE group_name = ? ORDER BY actor", name)
	return g, err
}

// Names lists the groups, in order.
func (s GroupStore) Names(ctx context.Context) ([]string, error) {
	return readAll(ctx, s.database, scanValue[string], "SELECT name FROM groups ORDER BY name")
}

// Humans lists the humans in a group, and none if there is no such group.
func (s GroupStore) Humans(ctx context.Context, group string) ([]string, error) {
	return readAll(ctx, s.database, scanValue[string],
		"SELECT name FROM members JOIN actors ON name = actor WHERE group_name = ? AND kind = ? ORDER BY name", group, Human)
}

// groupIn returns a group's name as it was created.
func groupIn(ctx context.Context, tx *sql.Tx, typed string) (string, error) {
	name, err := scanValue[string](tx.QueryRowContext(ctx, "SELECT name FROM groups WHERE name = ?", typed))
	if errors.Is(err, sql.ErrNoRows) {
		return "", noGroup(typed)
	}
	return name, err
}

func noGroup(name string) error {
	return fault.New(fault.NotFound, "there is no group named %s", quote(name)).Hint("`group list` shows them, and an admin can run `group create NAME`")
}
