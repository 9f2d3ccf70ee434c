package web

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/internal/fault"
)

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

func (v *visit) findActor() (api.Actor, error) {
	name := v.Param("name")
	if name == "" || strings.EqualFold(name, v.session.Actor.Name) {
		return v.session.Actor, nil
	}
	for _, operation := range []string{"agent list", "user list"} {
		actors, err := call[[]api.Actor](v, operation, everything)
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
	actor, err := v.findActor()
	if err != nil {
		return err
	}
	page := actorPage{Actor: actor, Self: actor.Name == v.session.Actor.Name, Shown: time.Now()}
	var errs [3]error
	page.Keys, errs[0] = call[[]api.Key](v, "key list", api.OfActor{Name: actor.Name})
	page.Tokens, errs[1] = call[[]api.Token](v, "token list", api.TokenList{Actor: actor.Name, Page: everything})
	page.Sessions, errs[2] = call[[]api.Token](v, "token list", api.TokenList{Actor: actor.Name, Kind: "session", Page: everything})
	if err := cmp.Or(errs[:]...); err != nil {
		return err
	}
	return v.render(view{page: "actor", title: "Settings of " + actor.Name, tab: "account", data: page})
}

type actorsPage struct {
	listing[api.Actor]
	Noun string // agent or user, as in the commands
}

func listActors(noun string) handler {
	return func(v *visit) error {
		actors, err := list[api.Actor](v, noun+" list", v.page())
		if err != nil {
			return err
		}
		return v.render(view{page: "actors", title: "Settings: " + noun + "s", tab: "account", data: actorsPage{actors, noun}})
	}
}

func showAudit(v *visit) error {
	return showList[api.AuditEvent](v, "audit list", v.page(), view{page: "audit", title: "Settings: audit log", tab: "account"})
}

func addAgent(v *visit) error {
	expires, err := v.duration("expires")
	if err != nil {
		return err
	}
	return v.addActor("agent add", api.AgentAdd{Name: v.word("name"), Key: v.word("key"), Expires: expires})
}

func addUser(v *visit) error {
	return v.addActor("user add", api.UserAdd{Name: v.word("name"), Key: v.word("key"), Admin: v.form("admin") != ""})
}

func (v *visit) addActor(operation string, in any) error {
	actor, err := call[api.Actor](v, operation, in)
	if err != nil {
		return err
	}
	return v.done(actorURL(actor.Name), "Added "+actor.Name+". Roles are given in each repository's settings.")
}

func switchActor(v *visit) error {
	actor, err := v.findActor()
	if err != nil {
		return err
	}
	noun, verb := "user", "disable"
	if actor.Kind == "agent" {
		noun = "agent"
	}
	if v.form("state") == "enabled" {
		verb = "enable"
	}
	return v.act(noun+" "+verb, api.OfActor{Name: actor.Name}, actor.Name+" is "+verb+"d.")
}

func addKey(v *visit) error {
	return v.act("key add", api.KeyAdd{OfActor: api.OfActor{Name: v.Param("name")}, Key: v.word("key")}, "The key is added.")
}

func removeKey(v *visit) error {
	in := api.KeyRemove{OfActor: api.OfActor{Name: v.Param("name")}, Fingerprint: v.form("fingerprint"), Last: v.form("last") != ""}
	return v.act("key remove", in, "The key is removed.")
}

// createToken answers with a page and not a redirect, so that the secret is in no address or cookie.
func createToken(v *visit) error {
	expires, err := v.duration("expires")
	if err != nil {
		return err
	}
	if err := v.checkTokenFormUnused(); err != nil {
		return err
	}
	token, err := call[api.NewToken](v, "token create", api.TokenCreate{Name: v.word("name"), Expires: expires, As: v.Param("name")})
	if err != nil {
		return err
	}
	v.Response().Header().Set("Cache-Control", "no-store")
	return v.render(view{page: "token", title: "New token", tab: "account", data: token})
}

// checkTokenFormUnused keeps a reload, which sends the form again, from making a second token.
// The form says when it was shown, so a token of its label that is younger came from it.
func (v *visit) checkTokenFormUnused() error {
	tokens, err := call[[]api.Token](v, "token list", api.TokenList{Actor: v.Param("name"), Page: everything})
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
	return v.act("token revoke", api.TokenRevoke{ID: v.Param("id")}, "It is revoked.")
}
