package tokens

import (
	"context"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/internal/fault"
)

func (svc *service) ssoOps() []ops.Op {
	printLinks := view.Table("NAME SUBJECT", func(l api.SSOLink) []string { return []string{l.Name, l.Subject} })
	return []ops.Op{
		ops.Handle(api.SSOLinkOp, svc.ssoLink, func(w *command.Printer, l api.SSOLink) { printLinks(w, []api.SSOLink{l}) }),
		ops.Handle(api.SSOUnlinkOp, svc.ssoUnlink, func(w *command.Printer, a api.OfActor) { w.Line("Unlinked %s.", a.Name) }),
		ops.Handle(api.SSOListOp, svc.ssoList, printLinks),
	}
}

func (svc *service) ssoLink(ctx context.Context, _ *host.Call, in api.SSOLink) (api.SSOLink, error) {
	if svc.Issuer == "" {
		return in, fault.New(fault.Conflict, "this forge has no single sign-on").Hint("start it with --oidc-issuer and --oidc-client-id")
	}
	return in, svc.Links.AddLink(ctx, svc.Issuer, accounts.Link{Actor: in.Name, Subject: in.Subject})
}

func (svc *service) ssoUnlink(ctx context.Context, c *host.Call, in api.OfActor) (api.OfActor, error) {
	defer c.Recheck(ctx)
	return in, svc.Links.RemoveLink(ctx, in.Name)
}

func (svc *service) ssoList(ctx context.Context, _ *host.Call, page api.Page) ([]api.SSOLink, error) {
	links, err := svc.Links.Links(ctx, svc.Issuer)
	return ops.Each(ops.PageOf(links, page), func(l accounts.Link) api.SSOLink { return api.SSOLink{Name: l.Actor, Subject: l.Subject} }), err
}
