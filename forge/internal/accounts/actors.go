package accounts

import (
	"context"
	"crypto/ed25519"
	"database/sql"
	"errors"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/bailey-forge/bailey/internal/fault"
)

// ActorStore holds the humans and agents, and the keys that they sign in with.
type ActorStore struct{ *database }

// Kind tells humans from agents.
type Kind string

// The kinds of actor.
const (
	Human Kind = "human"
	Agent Kind = "agent"
)

// noun starts the commands for this kind.
func (k Kind) noun() string {
	if k == Human {
		return "user"
	}
	return string(k)
}

// Actor is a human or an agent.
type Actor struct {
	Name          string
	Kind          Kind
	Owner         string // the human who answers for an agent
	Admin         bool
	Disabled      bool
	OwnerDisabled bool
	Created       time.Time
	Expires       time.Time // zero for never
}

// Active returns nil if the actor may act at the given time, and otherwise says why not.
func (a Actor) Active(now time.Time) error {
	switch {
	case a.Disabled:
		return fault.New(fault.Denied, "%s is disabled", a.Name).Hint("ask an admin of this forge for access")
	case a.OwnerDisabled:
		return fault.New(fault.Denied, "%s is disabled, because its owner %s is", a.Name, a.Owner).
			Hint("ask an admin of this forge for access")
	case !a.Expires.IsZero() && !now.Before(a.Expires):
		return fault.New(fault.Denied, "%s expired at %s", a.Name, a.Expires.UTC().Format(time.RFC3339)).
			Hint("ask %s for a new agent, from `agent add`", a.Owner)
	}
	return nil
}

// NewActor describes an actor to add.
type NewActor struct {
	Name    string
	Kind    Kind
	Owner   string    // agents only, and required
	Admin   bool      // humans only
	Expires time.Time // agents only
	Key     *Key      // optional
}

func (n NewActor) check() error {
	switch {
	case n.Kind != Human && n.Kind != Agent:
		return fault.New(fault.Invalid, "%s is not a kind of actor", quote(string(n.Kind))).Hint("use human or agent")
	case n.Kind == Human && (n.Owner != "" || !n.Expires.IsZero()):
		return fault.New(fault.Invalid, "only an agent has an owner or expires").Hint("add an agent with `agent add`")
	case n.Kind == Agent && n.Owner == "":
		return fault.New(fault.Invalid, "an agent needs an owner").Hint("add it as the human who will answer for it")
	case n.Kind == Agent && n.Admin:
		return fault.New(fault.Invalid, "an agent cannot be an admin").Hint("grant it a role with `repo grant REPO AGENT writer`")
	}
	return checkActorName(n.Name)
}

func (n NewActor) describe() string {
	var facts []string
	if n.Admin {
		facts = append(facts, "admin")
	}
	if n.Key != nil && n.Key.Public != nil {
		facts = append(facts, ssh.FingerprintSHA256(n.Key.Public))
	}
	if !n.Expires.IsZero() {
		facts = append(facts, "until "+n.Expires.UTC().Format(time.RFC3339))
	}
	return strings.Join(facts, " ")
}

// AddActor adds an actor together with its key, or neither.
func (s ActorStore) AddActor(ctx context.Context, n NewActor) (Actor, error) {
	if err := n.check(); err != nil {
		return Actor{}, err
	}
	_, signingKey, err := ed25519.GenerateKey(nil)
	if err != nil {
		return Actor{}, err
	}
	var added Actor
	err = s.audited(ctx, n.Kind.noun()+" add", n.Name, n.describe(), func(tx *sql.Tx) error {
		if err := checkOwner(ctx, tx, n.Owner); err != nil {
			return err
		}
		taken := fault.New(fault.Conflict, "the name %s is taken", quote(n.Name)).
			Hint("choose another; humans and agents share one set of names, and letter case does not count")
		err := changeRows(ctx, tx, taken, `
			INSERT INTO actors (name, kind, owner, admin, created, expires, signing_key)
			VALUES (?, ?, nullif(?, ''), ?, ?, ?, ?) ON CONFLICT (name) DO NOTHING`,
			n.Name, n.Kind, n.Owner, n.Admin, time.Now().UnixMicro(),
			sql.NullInt64{Int64: n.Expires.UnixMicro(), Valid: !n.Expires.IsZero()}, []byte(signingKey))
		if err != nil {
			return err
		}
		if added, err = actorIn(ctx, tx, n.Name); err != nil || n.Key == nil {
			return err
		}
		return insertKey(ctx, tx, n.Name, *n.Key)
	})
	if err != nil {
		return Actor{}, err
	}
	return added, nil
}

func checkOwner(ctx context.Context, tx *sql.Tx, name string) error {
	if name == "" {
		return nil
	}
	owner, err := actorIn(ctx, tx, name)
	if err != nil {
		return err
	}
	if owner.Kind != Human {
		return fault.New(fault.Invalid, "%s is an agent, and only a human owns agents", owner.Name).
			Hint("ask %s to add the agent", owner.Owner)
	}
	return owner.Active(time.Now())
}

const (
	selectActors = `
		SELECT a.name, a.kind, coalesce(o.name, ''), a.admin, a.disabled, coalesce(o.disabled, 0),
			a.created, a.expires
		FROM actors a LEFT JOIN actors o ON o.name = a.owner `
	selectActor = selectActors + "WHERE a.name = ?"
)

func scanActor(r row) (Actor, error) {
	var a Actor
	var created int64
	var expires sql.NullInt64
	err := r.Scan(&a.Name, &a.Kind, &a.Owner, &a.Admin, &a.Disabled, &a.OwnerDisabled,
		&created, &expires)
	if err != nil {
		return Actor{}, err
	}
	a.Created = time.UnixMicro(created).UTC()
	if expires.Valid {
		a.Expires = time.UnixMicro(expires.Int64).UTC()
	}
	return a, nil
}

// noActor is the error for a name that no actor has.
func noActor(name string) error {
	return fault.New(fault.NotFound, "no user or agent is named %s", quote(name)).
		Hint("`user list` and `agent list` show the names")
}

// Actor finds an actor by name, in any letter case, whether or not it is active.
func (s ActorStore) Actor(ctx context.Context, name string) (Actor, error) {
	actor, err := readOne(ctx, s.database, scanActor, selectActor, name)
	if errors.Is(err, sql.ErrNoRows) {
		err = noActor(name)
	}
	return actor, err
}

func actorIn(ctx context.Context, tx *sql.Tx, name string) (Actor, error) {
	actor, err := scanActor(tx.QueryRowContext(ctx, selectActor, name))
	if errors.Is(err, sql.ErrNoRows) {
		err = noActor(name)
	}
	return actor, err
}

// Actors lists the actors of one kind, or of both when kind is "", newest first.
func (s ActorStore) Actors(ctx context.Context, kind Kind) ([]Actor, error) {
	return readAll(ctx, s.database, scanActor, selectActors+"WHERE ? IN ('', a.kind) ORDER BY a.id DESC", kind)
}

// HasActors reports whether any actor was ever added.
func (s ActorStore) HasActors(ctx context.Context) (bool, error) {
	return readOne(ctx, s.database, scanValue[bool], "SELECT EXISTS (SELECT 1 FROM actors)")
}

// SetDisabled disables or enables an actor. It refuses to disable the last admin who can sign in.
func (s ActorStore) SetDisabled(ctx context.Context, name string, disabled bool) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		actor, err := actorIn(ctx, tx, name)
		if err != nil {
			return err
		}
		verb := map[bool]string{true: " disable", false: " enable"}[disabled]
		if err := audit(ctx, tx, actor.Kind.noun()+verb, actor.Name, ""); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, "UPDATE actors SET disabled = ? WHERE name = ?", disabled, name); err != nil || !disabled {
			return err
		}
		return keepAnAdmin(ctx, tx, actor, fault.New(fault.Conflict, "%s is the last admin who can sign in", actor.Name).
			Hint("first add another with `user add NAME --key KEY --admin`"))
	})
}

// keepAnAdmin returns refusal if the change just made to an actor left no admin able to sign in.
func keepAnAdmin(ctx context.Context, tx *sql.Tx, before Actor, refusal error) error {
	if !before.Admin || before.Disabled {
		return nil
	}
	remains, err := scanValue[bool](tx.QueryRowContext(ctx,
		"SELECT EXISTS (SELECT 1 FROM actors a JOIN keys k ON k.actor = a.name WHERE a.admin AND NOT a.disabled)"))
	if err != nil || remains {
		return err
	}
	return refusal
}
