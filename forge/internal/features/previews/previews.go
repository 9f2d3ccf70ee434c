// Package previews says which Places have an app, and who may see it. Package previewhttp carries the requests.
//
// A link, and the session that it becomes, are tokens of their own kinds. Each has the name of one preview,
// and proves nothing anywhere else.
package previews

import (
	"context"
	"strings"
	"sync"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/runs"
)

// SignInPath starts the path of a link. It is the only one on a preview's host that is not the app's.
const SignInPath = "/.bailey/sign-in/"

// Config is all that the feature can reach.
type Config struct {
	Domain Domain
	Tokens accounts.TokenStore
	Repos  accounts.RepoStore
	Runs   func(*host.Repo) *runs.Manager
}

// Service handles the operations, and admits the visitors of previews.
type Service struct {
	Config
	// asked has the head of each peer's Place that a maintainer has asked for, by the preview's name. It lasts until the forge stops.
	asked sync.Map
}

// New has no effects.
func New(config Config) *Service { return &Service{Config: config} }

// Feature is what the package adds to a forge.
func (svc *Service) Feature() ops.Feature {
	return ops.Feature{Ops: []ops.Op{
		ops.Handle(api.PlacePreviewOp, svc.placePreview, func(w *command.Printer, l api.PreviewLink) { w.Line("%s", l.URL) }),
		ops.Handle(api.PreviewShowOp, svc.previewShow, func(w *command.Printer, p api.Preview) {
			w.Line("preview: %s", p.State)
			for _, part := range []string{p.Reason, p.Log} {
				if part != "" {
					w.Block(part)
				}
			}
		}),
	}}
}

// nameOf names a preview by what no other Place or repository will ever have.
func nameOf(r *host.Repo, p places.Place) string { return r.Dir + " " + p.ID }

// possible refuses a Place that can have no preview, whoever asks.
func (svc *Service) possible(r *host.Repo, p places.Place, head string) error {
	if r.Follows() {
		return fault.New(fault.Conflict, "this forge only follows %s, and starts no preview of it", r.Name).Hint("open the Place at the repository's home")
	}
	rules, err := r.Jailer.Policy(r.Git.Snapshot())
	if err != nil {
		return err
	}
	if rules.Environment.Preview.Run == "" {
		return fault.New(fault.NotFound, "the trunk's policy names no preview").
			Hint("add `preview: {run: npm start, port: 3000}` under `environment` in %s, on the trunk", policy.Path)
	}
	if svc.Domain == (Domain{}) {
		return fault.New(fault.Conflict, "this forge has no domain for previews").
			Hint("its admin can start it with --preview-domain DOMAIN, which may be localhost for a browser on the same machine")
	}
	return p.CheckOpen(head)
}

// consented refuses a peer's Place, unless a maintainer has asked for its present head.
func (svc *Service) consented(r *host.Repo, p places.Place) error {
	if head, _ := svc.asked.Load(nameOf(r, p)); !p.Remote() || head == p.Head.String() {
		return nil
	}
	return fault.New(fault.Denied, "the Place %s comes from a peer, so its code runs here only when a maintainer asks", p.Name).
		Hint("a maintainer can run `place preview %s %s --head %s`", r.Name, p.ID, p.Head.Short())
}

func (svc *Service) placePreview(ctx context.Context, c *host.Call, in api.PlacePreview) (out api.PreviewLink, err error) {
	if err := c.Authorize(ctx, host.Need{Permission: access.HoldTokens}); err != nil {
		return out, err
	}
	p, err := c.Repo.Places.Find(in.Place)
	if err != nil {
		return out, err
	}
	if err := svc.possible(c.Repo, p, in.Head); err != nil {
		return out, err
	}
	name := nameOf(c.Repo, p)
	if refusal := svc.consented(c.Repo, p); refusal != nil {
		if maintains, err := c.May(ctx, host.Need{Permission: access.Maintain, Repo: in.Repo}); err != nil {
			return out, err
		} else if !maintains {
			return out, refusal
		}
		svc.asked.Store(name, p.Head.String())
	}
	link, code, err := c.Mint(ctx, svc.Tokens, accounts.PreviewLink, c.Account.Name, name, accounts.LinkLife)
	return api.PreviewLink{URL: svc.Domain.origin(name).String() + SignInPath + code, Expires: link.Expires}, err
}

func (svc *Service) previewShow(_ context.Context, c *host.Call, in api.InPlace) (api.Preview, error) {
	p, err := c.Repo.Places.Find(in.Place)
	if err != nil {
		return api.Preview{}, err
	}
	out := api.Preview{State: api.PreviewAsleep, Head: p.Head.String()}
	explain := func(state string, refusal error) (api.Preview, error) {
		out.State, out.Reason = state, fault.Repo.In(command.Refusal(refusal), c.Repo.Name).Error()
		return out, nil
	}
	if err := svc.possible(c.Repo, p, ""); err != nil {
		return explain(api.PreviewNone, err)
	}
	if err := svc.consented(c.Repo, p); err != nil {
		return explain(api.PreviewUnasked, err)
	}
	app := runs.PreviewsOf(svc.Runs(c.Repo)).Find(p.ID)
	if app == nil || app.Head != out.Head {
		return out, nil
	}
	if c.Account.Name != "" {
		out.Log = app.Log()
	}
	switch failure := app.Failure(); {
	case failure != nil:
		return explain(api.PreviewFailed, failure)
	case app.Awake():
		out.State = api.PreviewAwake
	case app.Lifetime().Err() == nil:
		out.State = api.PreviewStarting
	}
	return out, nil
}

// Visit is a caller who may see the preview at a host.
type Visit struct {
	Token accounts.Token
	// Wake is [runs.Previews.Wake].
	Wake func() (app *runs.App, done func(), err error)
}

// Admit checks that the call's token is for the preview at a request's Host, and that its holder may see that now.
// The call then ends as soon as they may not.
func (svc *Service) Admit(ctx context.Context, c *host.Call, requested string) (v Visit, err error) {
	if v.Token, err = c.Token(ctx); err != nil {
		return v, err
	}
	origin := svc.Domain.origin(v.Token.Name)
	if hostName(requested) != origin.Hostname() {
		return v, fault.New(fault.Denied, "this sign-in is for another preview").Hint("open this one from its Place's page")
	}
	dir, id, _ := strings.Cut(v.Token.Name, " ")
	listed, err := svc.Repos.RepoByDir(ctx, dir)
	if err != nil {
		return v, err
	}
	if err := c.Authorize(ctx, host.Need{Permission: access.Read, Repo: listed.Name}); err != nil {
		return v, err
	}
	if c.Repo.Dir != dir { // another has just taken its name
		return v, accounts.NoRepo(listed.Name)
	}
	p, err := c.Repo.Places.Find(id)
	if err != nil {
		return v, err
	}
	if err := svc.possible(c.Repo, p, ""); err != nil {
		return v, err
	}
	v.Wake = func() (*runs.App, func(), error) {
		return runs.PreviewsOf(svc.Runs(c.Repo)).Wake(p, origin.String(), c.Actor().Name)
	}
	return v, svc.consented(c.Repo, p)
}
