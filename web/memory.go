package web

import (
	"cmp"
	"context"
	"fmt"
	"html/template"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/web/internal/markdown"
)

func memoryRoutes(_, repo routes) {
	repo.get("/memory", listEpisodes)
	repo.post("/memory", addEpisode)
	repo.get("/memory/:id", showEpisode)
	repo.post("/memory/:id/accept", acceptEpisode)
	repo.post("/memory/:id/forget", forgetEpisode)
}

// indexTimeout is how long a page waits for an index that is catching up, before it shows the progress.
const indexTimeout = 4 * time.Second

// fromIndex runs work, whose operations wait for the index. If that takes too long, it returns how far the index is.
func fromIndex(v *visit, work func() error) (*api.IndexStatus, error) {
	request := v.request
	ctx, cancel := context.WithTimeout(request.Context(), indexTimeout)
	defer cancel()
	v.request = request.WithContext(ctx)
	err := work()
	v.request = request
	if err == nil || ctx.Err() == nil {
		return nil, err
	}
	status, err := call(v, api.IndexStatusOp, v.inRepo())
	return &status, err
}

// EpisodeStart renders the start of an episode, for a link in a list.
func (*frame) EpisodeStart(text string) template.HTML {
	return markdown.Excerpt(fmt.Sprintf("%.600s", text))
}

// Episode renders one that the reader may vouch for. Agents are given all of its text, so none of it is hidden.
func (*frame) Episode(text string) template.HTML { return markdown.Whole(text) }

type memoryPage struct {
	listing[api.Episode]
	Query    string
	Filters  []link // each leads to the list without it
	Indexing *api.IndexStatus
	Draft    episodeDraft
}

// episodeDraft is what the form for a new episode starts with.
type episodeDraft struct{ Supersedes, Text, Citations string }

func listEpisodes(v *visit) (err error) {
	page := memoryPage{Query: strings.TrimSpace(v.query("q"))}
	for _, name := range []string{"path", "place", "run", "thread"} {
		if value := v.query(name); value != "" {
			page.Filters = append(page.Filters, link{Label: name + ": " + value, URL: v.withQuery(name, "")})
		}
	}
	page.Indexing, err = fromIndex(v, func() (err error) {
		if page.Query != "" {
			page.Items, err = call(v, api.MemoryRecallOp, api.MemoryRecall{InRepo: v.inRepo(), Query: page.Query, Limit: pageSize})
			return err
		}
		page.listing, err = list(v, api.MemoryListOp, api.MemoryList{InRepo: v.inRepo(), Trust: v.choice("trust"), Kind: v.choice("kind"),
			Path: v.query("path"), Place: v.query("place"), Run: v.query("run"), Thread: v.query("thread"), Page: v.page()})
		return err
	})
	if err != nil {
		return err
	}
	return v.render(view{page: "memory", title: "Memory", tab: "memory", data: page})
}

func addEpisode(v *visit) error {
	in := api.MemoryAdd{InRepo: v.inRepo(), Text: v.form("text"), Supersedes: v.form("supersedes")}
	for line := range strings.Lines(v.form("citations")) {
		if line = strings.TrimSpace(line); line != "" {
			in.Cite = append(in.Cite, line)
		}
	}
	episode, err := call(v, api.MemoryAddOp, in)
	if err != nil {
		return err
	}
	return v.done(repoURL(v.repo.Name, "memory", episode.ID), "The episode is written.")
}

type episodePage struct {
	api.Episode
	Picture  neighbourhood
	Indexing *api.IndexStatus
}

// Title is the start of the episode's first line.
func (p episodePage) Title() string {
	const maxRunes = 120
	line := markdown.FirstLine(p.Text)
	if runes := []rune(line); len(runes) > maxRunes {
		line = string(runes[:maxRunes-1]) + "…"
	}
	return cmp.Or(line, "Episode "+p.ID)
}

// Successor starts a correction from the episode's text, and from those of its citations that can still be made.
func (p episodePage) Successor() episodeDraft {
	d := episodeDraft{Supersedes: p.ID, Text: p.Text}
	for _, c := range p.Citations {
		if c.From > 0 {
			c.Path += fmt.Sprintf(":%d-%d", c.From, c.To)
		}
		if c.Status == "current" {
			d.Citations += c.Path + "\n"
		}
	}
	return d
}

// citedLines holds the numbers of a file's lines that episodes cite.
func citedLines(episodes []api.Episode, path string) map[int]bool {
	lines := map[int]bool{}
	for _, e := range episodes {
		for _, c := range e.Citations {
			for n := max(c.From, 1); c.Path == path && c.Status == "current" && n <= min(c.To, maxLinesShown); n++ {
				lines[n] = true
			}
		}
	}
	return lines
}

func ofEpisode(v *visit) api.OfEpisode {
	return api.OfEpisode{InRepo: v.inRepo(), ID: v.param("id")}
}

func showEpisode(v *visit) (err error) {
	var page episodePage
	if page.Episode, err = call(v, api.MemoryShowOp, ofEpisode(v)); err != nil {
		return err
	}
	page.Indexing, err = fromIndex(v, func() error {
		graph, err := call(v, api.MemoryRelatedOp, api.MemoryRelated{InRepo: v.inRepo(), Node: "episode:" + page.ID, Depth: graphDepth, Limit: maxGraphNodes})
		page.Picture = layOutGraph(graph, v.repo)
		return err
	})
	if err != nil {
		return err
	}
	return v.render(view{page: "episode", title: page.Title(), tab: "memory", data: page})
}

func acceptEpisode(v *visit) error {
	return act(v, api.MemoryAcceptOp, ofEpisode(v), "The episode is now trusted.")
}

func forgetEpisode(v *visit) error {
	if _, err := call(v, api.MemoryForgetOp, api.MemoryForget{InRepo: v.inRepo(), ID: v.param("id")}); err != nil {
		return err
	}
	return v.done(repoURL(v.repo.Name, "memory"), "The episode is forgotten.")
}
