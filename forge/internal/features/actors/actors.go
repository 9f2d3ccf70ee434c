// Package actors handles the operations on humans, agents and their keys.
package actors

import (
	"context"
	"slices"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/internal/fault"
	"golang.org/x/crypto/ssh"
)

// Config is all that the feature can reach.
type Config struct {
	Actors   accounts.ActorStore
	ForgeKey func() ssh.PublicKey
}

type service struct{ Config }

// Feature is what the package adds to a forge.
func Feature(config Config) ops.Feature {
	svc := &service{config}
	return ops.Feature{Ops: slices.Concat(svc.actorOps(), svc.keyOps())}
}

func (svc *service) actorOps() []ops.Op {
	setState := func(kind accounts.Kind, disabled bool) func(context.Context, *host.Call, api.OfActor) (api.Actor, error) {
		return func(ctx context.Context, c *host.Call, in api.OfActor) (api.Actor, error) {
			return svc.setDisabled(ctx, c, in.Name, kind, disabled)
		}
	}
	return []ops.Op{
		ops.Handle(api.WhoamiOp, whoami, printActor),
		ops.Handle(api.UserAddOp, svc.userAdd, printActor),
		ops.Handle(api.UserListOp, svc.userList, printActors),
		ops.Handle(api.UserDisableOp, setState(accounts.Human, true), printActor),
		ops.Handle(api.UserEnableOp, setState(accounts.Human, false), printActor),
		ops.Handle(api.AgentAddOp, svc.agentAdd, printActor),
		ops.Handle(api.AgentListOp, svc.agentList, printActors),
		ops.Handle(api.AgentDisableOp, setState(accounts.Agent, true), printActor),
		ops.Handle(api.AgentEnableOp, setState(accounts.Agent, false), printActor),
	}
}

func whoami(_ context.Context, c *host.Call, _ api.None) (api.Actor, error) {
	return view.Actor(c.Account), nil
}

func (svc *service) userAdd(ctx context.Context, _ *host.Call, in api.UserAdd) (api.Actor, error) {
	return svc.addActor(ctx, accounts.NewActor{Name: in.Name, Kind: accounts.Human, Admin: in.Admin}, in.Key)
}

func (svc *service) agentAdd(ctx context.Context, c *host.Call, in api.AgentAdd) (api.Actor, error) {
	agent := accounts.NewActor{Name: in.Name, Kind: accounts.Agent, Owner: c.Account.Name}
	if in.Expires > 0 {
		agent.Expires = time.Now().Add(time.Duration(in.Expires))
	}
	return svc.addActor(ctx, agent, in.Key)
}

func (svc *service) addActor(ctx context.Context, actor accounts.NewActor, keyText string) (api.Actor, error) {
	if keyText != "" {
		key, err := accounts.ParseKey([]byte(keyText))
		if err != nil {
			return api.Actor{}, err
		}
		actor.Key = &key
	}
	added, err := svc.Actors.AddActor(ctx, actor)
	return view.Actor(added), err
}

func (svc *service) userList(ctx context.Context, _ *host.Call, page api.Page) ([]api.Actor, error) {
	humans, err := svc.Actors.Actors(ctx, accounts.Human)
	return ops.Each(ops.PageOf(humans, page), view.Actor), err
}

func (svc *service) agentList(ctx context.Context, c *host.Call, page api.Page) ([]api.Actor, error) {
	agents, err := svc.Actors.Actors(ctx, accounts.Agent)
	agents = slices.DeleteFunc(agents, func(agent accounts.Actor) bool {
		var visible bool
		if err == nil {
			visible, err = c.May(ctx, host.Need{Permission: access.ViewActor, Actor: agent.Name})
		}
		return !visible
	})
	return ops.Each(ops.PageOf(agents, page), view.Actor), err
}

func (svc *service) setDisabled(ctx context.Context, c *host.Call, name string, kind accounts.Kind, disabled bool) (api.Actor, error) {
	actor, err := svc.Actors.Actor(ctx, name)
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
	if err := svc.Actors.SetDisabled(ctx, name, disabled); err != nil {
		return api.Actor{}, err
	}
	c.Recheck(ctx)
	actor.Disabled = disabled
	return view.Actor(actor), nil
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
	w.Fields("name", a.Name, "kind", kindOf(a), "owner", a.Owner, "state", stateOf(a), "expires", view.Time(a.Expires))
}

func printActors(w *command.Printer, list []api.Actor) {
	view.Table("NAME KIND OWNER STATE EXPIRES", func(a api.Actor) []string {
		return []string{a.Name, kindOf(a), a.Owner, stateOf(a), view.Time(a.Expires)}
	})(w, list)
}
