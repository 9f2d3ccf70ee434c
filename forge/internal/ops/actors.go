package ops

import (
	"context"
	"slices"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/core"
	"github.com/bailey-forge/bailey/internal/fault"
)

func actorOps() []op {
	setState := func(kind accounts.Kind, disabled bool) func(Call, context.Context, api.OfActor) (api.Actor, error) {
		return func(c Call, ctx context.Context, in api.OfActor) (api.Actor, error) {
			return c.setDisabled(ctx, in.Name, kind, disabled)
		}
	}
	return []op{
		Handle(api.WhoamiOp, Call.whoami, printActor),
		Handle(api.UserAddOp, Call.userAdd, printActor),
		Handle(api.UserListOp, Call.userList, printActors),
		Handle(api.UserDisableOp, setState(accounts.Human, true), printActor),
		Handle(api.UserEnableOp, setState(accounts.Human, false), printActor),
		Handle(api.AgentAddOp, Call.agentAdd, printActor),
		Handle(api.AgentListOp, Call.agentList, printActors),
		Handle(api.AgentDisableOp, setState(accounts.Agent, true), printActor),
		Handle(api.AgentEnableOp, setState(accounts.Agent, false), printActor),
	}
}

func (c Call) whoami(context.Context, api.None) (api.Actor, error) { return ActorOf(c.Account), nil }

func (c Call) userAdd(ctx context.Context, in api.UserAdd) (api.Actor, error) {
	return c.addActor(ctx, accounts.NewActor{Name: in.Name, Kind: accounts.Human, Admin: in.Admin}, in.Key)
}

func (c Call) agentAdd(ctx context.Context, in api.AgentAdd) (api.Actor, error) {
	agent := accounts.NewActor{Name: in.Name, Kind: accounts.Agent, Owner: c.Account.Name}
	if in.Expires > 0 {
		agent.Expires = time.Now().Add(time.Duration(in.Expires))
	}
	return c.addActor(ctx, agent, in.Key)
}

func (c Call) addActor(ctx context.Context, actor accounts.NewActor, keyText string) (api.Actor, error) {
	if keyText != "" {
		key, err := accounts.ParseKey([]byte(keyText))
		if err != nil {
			return api.Actor{}, err
		}
		actor.Key = &key
	}
	added, err := c.Accounts.Actors.AddActor(ctx, actor)
	return ActorOf(added), err
}

func (c Call) userList(ctx context.Context, page api.Page) ([]api.Actor, error) {
	humans, err := c.Accounts.Actors.Actors(ctx, accounts.Human)
	return each(pageOf(humans, page), ActorOf), err
}

func (c Call) agentList(ctx context.Context, page api.Page) ([]api.Actor, error) {
	agents, err := c.Accounts.Actors.Actors(ctx, accounts.Agent)
	agents = slices.DeleteFunc(agents, func(agent accounts.Actor) bool {
		var visible bool
		if err == nil {
			visible, err = c.May(ctx, core.Need{Permission: access.ViewActor, Actor: agent.Name})
		}
		return !visible
	})
	return each(pageOf(agents, page), ActorOf), err
}

func (c Call) setDisabled(ctx context.Context, name string, kind accounts.Kind, disabled bool) (api.Actor, error) {
	actor, err := c.Accounts.Actors.Actor(ctx, name)
	if err != nil {
		return api.Actor{}, err
	}
	if actor.Kind != kind {
		noun := map[accounts.Kind]string{accounts.Human: "user", accounts.Agent: "agent"}
		return api.Actor{}, fault.New(fault.Invalid, "%s is no %s", actor.Name, noun[kind]).Hint("use the same command under `%s`", noun[actor.Kind])
	}
	if !disabled {
		if err := checkEnablingHelps(actor); err != nil {
			return api.Actor{}, err
		}
	}
	if err := c.Accounts.Actors.SetDisabled(ctx, name, disabled); err != nil {
		return api.Actor{}, err
	}
	c.Recheck(ctx)
	actor.Disabled = disabled
	return ActorOf(actor), nil
}

// checkEnablingHelps refuses to enable an agent that would still be shut out.
func checkEnablingHelps(actor accounts.Actor) error {
	if actor.OwnerDisabled {
		return fault.New(fault.Conflict, "%s stays disabled while its owner %s is", actor.Name, actor.Owner).
			Hint("an admin must first run `user enable %s`", actor.Owner)
	}
	actor.Disabled = false
	return actor.Active(time.Now())
}

// ActorOf is an account as callers see it.
func ActorOf(a accounts.Actor) api.Actor {
	return api.Actor{Name: a.Name, Kind: string(a.Kind), Owner: a.Owner, Admin: a.Admin,
		Disabled: a.Disabled || a.OwnerDisabled, OwnerDisabled: a.OwnerDisabled && !a.Disabled, Created: a.Created, Expires: a.Expires}
}

func stateOf(a api.Actor) string {
	switch {
	case a.Disabled:
		return "disabled"
	case !a.Expires.IsZero() && a.Expires.Before(time.Now()):
		return "expired"
	}
	return "active"
}

func kindOf(a api.Actor) string {
	if a.Admin {
		return a.Kind + ", admin"
	}
	return a.Kind
}

func printActor(w *command.Printer, a api.Actor) {
	w.Fields("name", a.Name, "kind", kindOf(a), "owner", a.Owner, "state", stateOf(a), "expires", when(a.Expires))
}

func printActors(w *command.Printer, list []api.Actor) {
	table("NAME KIND OWNER STATE EXPIRES", func(a api.Actor) []string {
		return []string{a.Name, kindOf(a), a.Owner, stateOf(a), when(a.Expires)}
	})(w, list)
}
