package web

import (
	"cmp"
	"html/template"
	"net/http"
	"net/url"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/session"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
)

// frame is what a template is given. The page's own part is Data.
type frame struct {
	Title, Tab   string
	Viewer       api.Actor
	Repo         api.Repo // zero outside a repository
	Flash        string
	FlashWarning string
	Version      string
	Data         any

	visit *visit
}

func (v *visit) frame(w view) *frame {
	return &frame{Title: w.title, Tab: w.tab, Viewer: v.session.Actor, Repo: v.repo, Version: v.version, Data: w.data, visit: v}
}

// Warnings say what the page's operations have left out.
func (f *frame) Warnings() (shown []*fault.Error) {
	for _, warning := range f.visit.warnings.All() {
		_, refusal := session.Explain(warning)
		shown = append(shown, refusal)
	}
	return shown
}

// With gives a part the frame around other data.
func (f frame) With(data any) *frame {
	f.Data = data
	return &f
}

// SignedIn, Writes and Maintains only decide which controls to show. The operations decide what is allowed.
func (f *frame) SignedIn() bool  { return f.visit.signedIn() }
func (f *frame) Writes() bool    { return f.Repo.Role == "writer" || f.Maintains() }
func (f *frame) Maintains() bool { return f.Repo.Role == "maintainer" }

// Promotes is false on a follower, whose home decides what lands and what is trusted.
func (f *frame) Promotes() bool { return f.Maintains() && f.Repo.Home == "" }

// MayDiscard reports whether the viewer may discard and restore an owner's Places.
func (f *frame) MayDiscard(owner string) bool {
	return f.Promotes() || (f.Maintains() && refs.PeerOf(owner) == "") || (f.Writes() && f.Viewer.Name == owner)
}

// URL is the path of a page of this repository.
func (f *frame) URL(parts ...string) string { return repoURL(f.Repo.Name, parts...) }

// Param is a part of this page's path.
func (f *frame) Param(name string) string { return f.visit.param(name) }

// Query is this page's address with one parameter set, or removed by an empty value. It starts a list anew.
func (f *frame) Query(name, value string) string { return f.visit.withQuery(name, value) }

func (v *visit) withQuery(name, value string) string {
	query := v.url.Query()
	query.Del(offsetParam)
	if query.Del(name); value != "" {
		query.Set(name, value)
	}
	return (&url.URL{Path: v.url.Path, RawQuery: query.Encode()}).String()
}

// setQuery changes the address that this page's forms lead back to.
func (v *visit) setQuery(name, value string) {
	query := v.url.Query()
	query.Set(name, value)
	v.url = &url.URL{Path: v.url.Path, RawQuery: query.Encode()}
}

// Form is the hidden fields that every posted form needs.
func (f *frame) Form() template.HTML {
	back := f.visit.url.RequestURI()
	if f.visit.request.Method == http.MethodPost {
		back = f.visit.back()
	}
	return template.HTML(`<input type="hidden" name="` + tokenField + `" value="` + f.visit.formToken() + `">` +
		`<input type="hidden" name="` + backField + `" value="` + template.HTMLEscapeString(back) + `">`)
}

// Command writes one of the forge's commands as it is typed where nothing is installed.
func (f *frame) Command(words ...string) string {
	address, _ := url.Parse(f.visit.site.forge.SSHURL)
	ssh := "ssh "
	if address.Port() != "22" {
		ssh += "-p " + address.Port() + " "
	}
	return ssh + "git@" + address.Hostname() + " " + strings.Join(words, " ")
}

// SSOPath is where single sign-on starts, if the forge has it.
func (f *frame) SSOPath() string { return f.visit.site.forge.SSOPath }

type link struct {
	Label, URL, Icon, Key string
	Current               bool
}

// Tabs lead to the repository's pages.
func (f *frame) Tabs() []link {
	tabs := []link{
		{Label: "Code", URL: f.URL(), Icon: "code", Key: "g c"},
		{Label: "Places", Icon: "place", Key: "g p"},
		{Label: "Pushes", Icon: "push", Key: "g u"},
		{Label: "Runs", Icon: "run", Key: "g r"},
		{Label: "Tasks", Icon: "task", Key: "g t"},
		{Label: "Releases", Icon: "tag", Key: "g e"},
		{Label: "Memory", Icon: "memory", Key: "g m"},
		{Label: "Ledger", Icon: "ledger", Key: "g l"},
	}
	if f.Maintains() {
		tabs = append(tabs, link{Label: "Settings", Icon: "settings", Key: "g s"})
	}
	for i, tab := range tabs {
		name := strings.ToLower(tab.Label)
		tabs[i].URL, tabs[i].Current = cmp.Or(tab.URL, f.URL(name)), name == f.Tab
	}
	return tabs
}

// Choices are links that set a parameter to each of the values. The first stands for leaving it out.
func (f *frame) Choices(name string, values ...string) []link {
	chosen := cmp.Or(strings.ToLower(f.visit.query(name)), values[0])
	links := make([]link, len(values))
	for i, value := range values {
		links[i] = link{Label: strings.ToUpper(value[:1]) + value[1:], URL: f.Query(name, value), Current: value == chosen}
	}
	links[0].URL = f.Query(name, "")
	return links
}
