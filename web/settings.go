package web

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/internal/fault"
)

func accountRoutes(top, _ routes) {
	top.get("/settings", signedInOnly(showActor))
	top.get("/settings/actors/:name", signedInOnly(showActor))
	top.get("/settings/agents", signedInOnly(listActors("agent", api.AgentListOp)))
	top.get("/settings/users", signedInOnly(listActors("user", api.UserListOp)))
	top.get("/settings/audit", signedInOnly(showAudit))
	top.post("/settings/agents", addAgent)
	top.post("/settings/users", addUser)
	top.post("/settings/actors/:name/state", switchActor)
	top.post("/settings/actors/:name/keys", addKey)
	top.post("/settings/actors/:name/keys/remove", removeKey)
	top.post("/settings/actors/:name/tokens", createToken)
	top.post("/settings/tokens/:id/revoke", revokeToken)
}

// everything asks for a whole list, of a kind that the forge itself keeps short.
var everything = api.Page{Limit: math.MaxInt32}

type actorPage struct {
	api.Actor
	Self     bool
	Shown    time.Time
	Keys     []api.Key
	Tokens   []api.Token
	Sessions []api.Token
}

func actorURL(name string) string { return "/settings/actors/" + name }

func findActor(v *visit) (api.Actor, error) {
	name := v.param("name")
	if name == "" || strings.EqualFold(name, v.session.Actor.Name) {
		return v.session.Actor, nil
	}
	for _, op := range []api.Op[api.Page, []api.Actor]{api.AgentListOp, api.UserListOp} {
		actors, err := call(v, op, everything)
		if err != nil {
			return api.Actor{}, err
		}
		if i := slices.IndexFunc(actors, func(a api.Actor) bool { return strings.EqualFold(a.Name, name) }); i >= 0 {
			return actors[i], nil
		}
	}
	return api.Actor{}, fault.New(fault.NotFound, "you know no human or agent of that name").Hint("the settings list them")
}

func showActor(v *visit) error {
	actor, err := findActor(v)
	if err != nil {
		return err
	}
	page := actorPage{Actor: actor, Self: actor.Name == v.session.Actor.Name, Shown: time.Now()}
	if page.Keys, err = call(v, api.KeyListOp, api.OfActor{Name: actor.Name}); err != nil {
		return err
	}
	if page.Tokens, err = call(v, api.TokenListOp, api.TokenList{Actor: actor.Name, Page: everything}); err != nil {
		return err
	}
	if page.Sessions, err = call(v, api.TokenListOp, api.TokenList{Actor: actor.Name, Kind: "session", Page: everything}); err != nil {
		return err
	}
	return v.render(view{page: "actor", title: "Settings of " + actor.Name, tab: "account", data: page})
}

type actorsPage struct {
	listing[api.Actor]
	Noun string // agent or user, as in the commands
}

func listActors(noun string, op api.Op[api.Page, []api.Actor]) handler {
	return func(v *visit) error {
		actors, err := list(v, op, v.page())
		if err != nil {
			return err
		}
		return v.render(view{page: "actors", title: "Settings: " + noun + "s", tab: "account", data: actorsPage{actors, noun}})
	}
}

func showAudit(v *visit) error {
	return showList(v, api.AuditListOp, v.page(), view{page: "audit", title: "Settings: audit log", tab: "account"})
}

func addAgent(v *visit) error {
	expires, err := v.duration("expires")
	if err != nil {
		return err
	}
	return addActor(v, api.AgentAddOp, api.AgentAdd{Name: v.word("name"), Key: v.word("key"), Expires: expires})
}

func addUser(v *visit) error {
	return addActor(v, api.UserAddOp, api.UserAdd{Name: v.word("name"), Key: v.word("key"), Admin: v.form("admin") != ""})
}

func addActor[In any](v *visit, op api.Op[In, api.Actor], in In) error {
	actor, err := call(v, op, in)
	if err != nil {
		return err
	}
	return v.done(actorURL(actor.Name), "Added "+actor.Name+". Roles are given in each repository's settings.")
}

func switchActor(v *visit) error {
	actor, err := findActor(v)
	if err != nil {
		return err
	}
	enable, disable := api.UserEnableOp, api.UserDisableOp
	if actor.Kind == "agent" {
		enable, disable = api.AgentEnableOp, api.AgentDisableOp
	}
	if v.form("state") == "enabled" {
		return act(v, enable, api.OfActor{Name: actor.Name}, actor.Name+" is enabled.")
	}
	return act(v, disable, api.OfActor{Name: actor.Name}, actor.Name+" is disabled.")
}

func addKey(v *visit) error {
	return act(v, api.KeyAddOp, api.KeyAdd{OfActor: api.OfActor{Name: v.param("name")}, Key: v.word("key")}, "The key is added.")
}

func removeKey(v *visit) error {
	in := api.KeyRemove{OfActor: api.OfActor{Name: v.param("name")}, Fingerprint: v.form("fingerprint"), Last: v.form("last") != ""}
	return act(v, api.KeyRemoveOp, in, "The key is removed.")
}

// createToken answers with a page and not a redirect, so that the secret is in no address or cookie.
func createToken(v *visit) error {
	expires, err := v.duration("expires")
	if err != nil {
		return err
	}
	if err := checkTokenFormUnused(v); err != nil {
		return err
	}
	token, err := call(v, api.TokenCreateOp, api.TokenCreate{Name: v.word("name"), Expires: expires, As: v.param("name")})
	if err != nil {
		return err
	}
	v.response.Header().Set("Cache-Control", "no-store")
	return v.render(view{page: "token", title: "New token", tab: "account", data: token})
}

// checkTokenFormUnused keeps a reload, which sends the form again, from making a second token.
// The form says when it was shown, so a token of its label that is younger came from it.
func checkTokenFormUnused(v *visit) error {
	tokens, err := call(v, api.TokenListOp, api.TokenList{Actor: v.param("name"), Page: everything})
	if err != nil {
		return err
	}
	shown, _ := strconv.ParseInt(v.form("shown"), 10, 64) // without it, any token of that label counts
	if slices.ContainsFunc(tokens, func(t api.Token) bool { return t.Name == v.word("name") && t.Created.UnixMicro() >= shown }) {
		return fault.New(fault.Conflict, "this form has already made the token `%s`, which cannot be shown again", v.word("name")).
			Hint("if you did not copy it, go back to the page, revoke it and make another")
	}
	return nil
}

func revokeToken(v *visit) error {
	return act(v, api.TokenRevokeOp, api.TokenRevoke{ID: v.param("id")}, "It is revoked.")
}
