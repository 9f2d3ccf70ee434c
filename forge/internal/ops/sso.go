package ops

import (
	"context"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/internal/fault"
)

func ssoOps() []op {
	printLinks := table("NAME SUBJECT", func(l api.SSOLink) []string { return []string{l.Name, l.Subject} })
	return []op{
		Handle(api.SSOLinkOp, Call.ssoLink, func(w *command.Printer, l api.SSOLink) { printLinks(w, []api.SSOLink{l}) }),
		Handle(api.SSOUnlinkOp, Call.ssoUnlink, func(w *command.Printer, a api.OfActor) { w.Line("Unlinked %s.", a.Name) }),
		Handle(api.SSOListOp, Call.ssoList, printLinks),
	}
}

func (c Call) ssoLink(ctx context.Context, in api.SSOLink) (api.SSOLink, error) {
	if c.Issuer == "" {
		return in, fault.New(fault.Conflict, "this forge has no single sign-on").Hint("start it with --oidc-issuer and --oidc-client-id")
	}
	return in, c.Accounts.Links.AddLink(ctx, c.Issuer, accounts.Link{Actor: in.Name, Subject: in.Subject})
}

func (c Call) ssoUnlink(ctx context.Context, in api.OfActor) (api.OfActor, error) {
	defer c.Recheck(ctx)
	return in, c.Accounts.Links.RemoveLink(ctx, in.Name)
}

func (c Call) ssoList(ctx context.Context, page api.Page) ([]api.SSOLink, error) {
	links, err := c.Accounts.Links.Links(ctx, c.Issuer)
	return each(pageOf(links, page), func(l accounts.Link) api.SSOLink { return api.SSOLink{Name: l.Actor, Subject: l.Subject} }), err
}
