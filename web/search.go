package web

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
)

func searchRoutes(_, repo routes) {
	repo.get("/search", showSearch)
}

type searchPage struct {
	Query    string
	Hits     []hit
	Indexing *api.IndexStatus
}

// Full reports whether more may match than is shown.
func (p searchPage) Full() bool { return len(p.Hits) == pageSize }

type hit struct {
	api.Hit
	URL, Heading, Icon string
}

// piece is a stretch of a hit's text that matches, or one that does not.
type piece struct {
	Text   string
	Marked bool
}

// Pieces cuts the text at its marks.
func (h hit) Pieces() (pieces []piece) {
	at := 0
	for _, mark := range h.Marks {
		if mark.Start >= at && mark.Start < mark.End && mark.End <= len(h.Text) {
			pieces, at = append(pieces, piece{h.Text[at:mark.Start], false}, piece{h.Text[mark.Start:mark.End], true}), mark.End
		}
	}
	return append(pieces, piece{h.Text[at:], false})
}

func showSearch(v *visit) (err error) {
	page := searchPage{Query: strings.TrimSpace(v.query("q"))}
	in := api.Search{InRepo: v.inRepo(), Query: page.Query, Limit: pageSize}
	if kind := v.choice("kind"); kind != "" {
		in.Query = "kind:" + kind + " " + in.Query
	}
	if page.Query != "" {
		page.Indexing, err = fromIndex(v, func() error {
			hits, err := call(v, api.SearchOp, in)
			for _, h := range hits {
				page.Hits = append(page.Hits, hitOf(h, v.repo))
			}
			return err
		})
	}
	if err != nil {
		return err
	}
	return v.render(view{page: "search", title: "Search", tab: "search", data: page})
}

func hitOf(found api.Hit, repo api.Repo) hit {
	h := hit{Hit: found, Heading: cmp.Or(found.Title, found.ID), Icon: found.Kind}
	switch cmp.Or(found.On, found.Kind) {
	case "code":
		h.URL, h.Heading, h.Icon = repoURL(repo.Name, "tree", repo.Trunk, found.Path), found.Path, "file"
		if found.Line > 0 {
			h.URL, h.Heading = h.URL+"#L"+strconv.Itoa(found.Line), h.Heading+":"+strconv.Itoa(found.Line)
		}
	case "commit":
		h.URL = repoURL(repo.Name, "commit", found.ID)
	case "task":
		h.URL = repoURL(repo.Name, "tasks", found.ID)
	case "episode":
		h.URL, h.Icon = repoURL(repo.Name, "memory", found.ID), "memory"
	default:
		h.URL = repoURL(repo.Name, "places", found.ID)
	}
	return h
}
