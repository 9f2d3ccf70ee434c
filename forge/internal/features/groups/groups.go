// Package groups handles the operations on groups and their members.
package groups

import (
	"context"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/view"
)

// Config is all that the feature can reach.
type Config struct {
	Groups accounts.GroupStore
}

type service struct{ Config }

// Feature is what the package adds to a forge.
func Feature(config Config) ops.Feature {
	svc := &service{config}
	printAll := view.Table("GROUP MEMBERS", func(g api.Group) []string { return []string{g.Name, strings.Join(g.Members, ", ")} })
	printOne := func(w *command.Printer, g api.Group) { printAll(w, []api.Group{g}) }
	return ops.Feature{Ops: []ops.Op{
		ops.Handle(api.GroupCreateOp, svc.create, printOne),
		ops.Handle(api.GroupAddOp, svc.add, printOne),
		ops.Handle(api.GroupRemoveOp, svc.remove, printOne),
		ops.Handle(api.GroupListOp, svc.list, printAll),
		ops.Handle(api.GroupDeleteOp, svc.delete, func(w *command.Printer, g api.Group) { w.Line("Deleted the group %s.", g.Name) }),
	}}
}

func (svc *service) show(ctx context.Context, name string) (api.Group, error) {
	group, err := svc.Groups.Group(ctx, name)
	return api.Group(group), err
}

func (svc *service) create(ctx context.Context, _ *host.Call, in api.OfGroup) (api.Group, error) {
	if err := svc.Groups.Create(ctx, in.Name); err != nil {
		return api.Group{}, err
	}
	return svc.show(ctx, in.Name)
}

func (svc *service) add(ctx context.Context, _ *host.Call, in api.GroupMember) (api.Group, error) {
	if err := svc.Groups.Add(ctx, in.Name, in.User); err != nil {
		return api.Group{}, err
	}
	return svc.show(ctx, in.Name)
}

func (svc *service) remove(ctx context.Context, c *host.Call, in api.GroupMember) (api.Group, error) {
	if err := svc.Groups.Remove(ctx, in.Name, in.User); err != nil {
		return api.Group{}, err
	}
	c.Recheck(ctx)
	return svc.show(ctx, in.Name)
}

func (svc *service) list(ctx context.Context, _ *host.Call, in api.Page) ([]api.Group, error) {
	names, err := svc.Groups.Names(ctx)
	if err != nil {
		return nil, err
	}
	names = ops.PageOf(names, in)
	groups := make([]api.Group, len(names))
	for i, name := range names {
		if groups[i], err = svc.show(ctx, name); err != nil {
			return nil, err
		}
	}
	return groups, nil
}

func (svc *service) delete(ctx context.Context, c *host.Call, in api.OfGroup) (api.Group, error) {
	group, err := svc.show(ctx, in.Name)
	if err != nil {
		return group, err
	}
	if err := svc.Groups.Delete(ctx, in.Name); err != nil {
		return group, err
	}
	c.Recheck(ctx)
	return group, nil
}
