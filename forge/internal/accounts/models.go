package accounts

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
)

// ModelStore holds the model providers, and whom each is shared with.
type ModelStore struct{ *database }

const maxModels = 100 // of one human

// Model is a human's access to a provider. Each human has a set of names of their own.
type Model struct {
	Owner, Name string
	Kind, URL   string
	Command     bool   // the secret is a token command, not a key
	Sealed      []byte // the secret, as package vault keeps it
	Created     time.Time
	SharedWith  []string

	Headers            []string // each one line, "NAME: VALUE"
	Context, MaxOutput int      // in tokens; zero if not given
}

// FullName means the same model to every actor.
func (m Model) FullName() string { return m.Owner + ":" + m.Name }

// AddModel adds a model, or with replace changes the one of that name, which stays shared.
func (s ModelStore) AddModel(ctx context.Context, m Model, replace bool) error {
	if flaw := wordFlaw(m.Name); flaw != "" {
		return fault.New(fault.Invalid, "the model name %s %s", quote(m.Name), flaw).Hint("use a name like openai or local")
	}
	detail := m.Kind + " " + m.URL
	if m.Command {
		detail += " with a token command"
	}
	return s.audited(ctx, "model add", m.FullName(), detail, func(tx *sql.Tx) error {
		others, err := scanValue[int](tx.QueryRowContext(ctx, "SELECT count(*) FROM models WHERE owner = ? AND name != ?", m.Owner, m.Name))
		if err != nil {
			return err
		}
		if others >= maxModels {
			return fault.New(fault.Limit, "you have reached the limit of %d models", maxModels).Hint("remove one with `model remove NAME`")
		}
		taken := fault.New(fault.Conflict, "you already have a model named %s", m.Name).Hint("choose another name, or change that one with --replace")
		return changeRows(ctx, tx, taken, `
			INSERT INTO models (owner, name, kind, url, command, sealed, created, headers, context, max_output) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?9, ?10, ?11)
			ON CONFLICT (owner, name) DO UPDATE SET name = ?2, kind = ?3, url = ?4, command = ?5, sealed = ?6, headers = ?9, context = ?10, max_output = ?11 WHERE ?8`,
			m.Owner, m.Name, m.Kind, m.URL, m.Command, m.Sealed, time.Now().UnixMicro(), replace, strings.Join(m.Headers, "\n"), m.Context, m.MaxOutput)
	})
}

const selectUsableModels = `
	SELECT owner, name, kind, url, command, sealed, created, headers, context, max_output,
		(SELECT coalesce(group_concat(actor, ' ' ORDER BY actor), '') FROM model_shares WHERE model = id)
	FROM models WHERE (owner = ?1 OR id IN (SELECT model FROM model_shares WHERE actor IN (?1, ?2))) `

func scanModel(r row) (m Model, err error) {
	var created int64
	var headers, shared string
	err = r.Scan(&m.Owner, &m.Name, &m.Kind, &m.URL, &m.Command, &m.Sealed, &created, &headers, &m.Context, &m.MaxOutput, &shared)
	if headers != "" {
		m.Headers = strings.Split(headers, "\n")
	}
	m.Created, m.SharedWith = time.UnixMicro(created).UTC(), strings.Fields(shared)
	return m, err
}

// Human is the actor itself, or an agent's owner.
func (a Actor) Human() string { return cmp.Or(a.Owner, a.Name) }

// Models lists those that an actor may use, newest first: its human's, and those shared with either of them.
func (s ModelStore) Models(ctx context.Context, user Actor) ([]Model, error) {
	return readAll(ctx, s.database, scanModel, selectUsableModels+"ORDER BY id DESC", user.Human(), user.Name)
}

// Model finds one of [ModelStore.Models] by NAME or OWNER:NAME. Any other looks as if it did not exist.
func (s ModelStore) Model(ctx context.Context, user Actor, typed string) (Model, error) {
	owner, name, qualified := strings.Cut(typed, ":")
	if !qualified {
		owner, name = "", typed
	}
	found, err := readAll(ctx, s.database, scanModel, selectUsableModels+"AND name = ?3 AND (?4 = '' OR owner = ?4)", user.Human(), user.Name, name, owner)
	switch own := slices.IndexFunc(found, func(m Model) bool { return m.Owner == user.Human() }); {
	case err != nil:
		return Model{}, err
	case own >= 0 || len(found) == 1:
		return found[max(own, 0)], nil
	case len(found) == 0:
		return Model{}, fault.New(fault.NotFound, "%s has no model named %s", user.Name, quote(typed)).
			Hint("see `model list`; add one with `model add`, or ask its owner for `model share`")
	}
	return Model{}, fault.New(fault.Invalid, "several models named %s are shared with %s", name, user.Name).
		Hint("say whose, like %s or %s", found[0].FullName(), found[1].FullName())
}

var errModelGone = fault.New(fault.NotFound, "the model has just been removed").Hint("see `model list`")

// RemoveModel forgets a model, its secret and whom it was shared with.
func (s ModelStore) RemoveModel(ctx context.Context, m Model) error {
	return s.audited(ctx, "model remove", m.FullName(), "", func(tx *sql.Tx) error {
		return changeRows(ctx, tx, errModelGone, "DELETE FROM models WHERE owner = ? AND name = ?", m.Owner, m.Name)
	})
}

// ShareModel lets an actor use a model, and a human's agents too.
func (s ModelStore) ShareModel(ctx context.Context, m Model, with Actor) error {
	return s.audited(ctx, "model share", m.FullName(), with.Name, func(tx *sql.Tx) error {
		return changeRows(ctx, tx, errModelGone, "INSERT OR REPLACE INTO model_shares SELECT id, ? FROM models WHERE owner = ? AND name = ?",
			with.Name, m.Owner, m.Name)
	})
}

// UnshareModel undoes [ModelStore.ShareModel].
func (s ModelStore) UnshareModel(ctx context.Context, m Model, with Actor) error {
	notShared := fault.New(fault.NotFound, "%s is not shared with %s", m.Name, with.Name).Hint("see `model list`")
	return s.audited(ctx, "model unshare", m.FullName(), with.Name, func(tx *sql.Tx) error {
		return changeRows(ctx, tx, notShared, "DELETE FROM model_shares WHERE actor = ? AND model = (SELECT id FROM models WHERE owner = ? AND name = ?)",
			with.Name, m.Owner, m.Name)
	})
}
