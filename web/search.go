package web

import (
	"cmp"
	"context"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/session"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/notice"
)

const (
	// linesBeside is how many matching lines are shown beside the ranked hits.
	linesBeside = 10
	// A search of all repositories shows a few results of each, and leaves the rest to its next page once it has enough or has taken long.
	hitsOfEachRepo = 3
	reposPerSearch = 10
	searchAllTime  = 3 * time.Second
)

func searchRoutes(top, repo routes) {
	top.get("/-/search", searchAll)
	repo.get("/search", showSearch)
}

// results are what a query finds in one repository.
type results struct {
	Repo      string
	Commit    *api.Commit // that the query is the hash of
	Files     []matchingFile
	MoreLines string // the address of all matching lines, if there are more
	Hits      []hit
	Problems  []*fault.Error
}

// Empty reports whether nothing was found.
func (r results) Empty() bool { return r.Commit == nil && len(r.Files)+len(r.Hits) == 0 }

// Page is the address of one of the repository's pages.
func (r results) Page(parts ...string) string { return repoURL(r.Repo, parts...) }

func (r *results) note(problem error) {
	_, refusal := session.Explain(problem)
	r.Problems = append(r.Problems, refusal)
}

type searchPage struct {
	results
	Query    string
	Grep     *api.CodeGrep // if only lines are asked for
	Pager    pager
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
	page, kind := searchPage{results: results{Repo: v.repo.Name}, Query: strings.TrimSpace(v.query("q"))}, v.choice("kind")
	if kind == "lines" {
		return showLines(v, page)
	}
	in := api.Search{InRepo: v.inRepo(), Query: page.Query, Limit: pageSize}
	if kind != "" {
		in.Query = "kind:" + kind + " " + in.Query
	}
	if page.Query != "" {
		page.findExactly(v, v.repo, in.Query, linesBeside)
		page.Indexing, err = fromIndex(v, func() error {
			hits, err := call(v, api.SearchOp, in)
			for _, h := range hits {
				page.Hits = append(page.Hits, hitOf(h, v.repo))
			}
			return err
		})
	}
	if fault.KindOf(err) == fault.Invalid && !page.Empty() { // such as a query of signs alone, which has no words to rank
		page.note(err)
	} else if err != nil {
		return err
	}
	return v.render(view{page: "search", title: "Search", tab: "search", data: page})
}

var commitHash = regexp.MustCompile(`^(kind:commit )?([0-9a-fA-F]{7,40})$`)

// findExactly adds what needs no index: the commit that a query is the hash of, and the first lines that hold its text.
func (r *results) findExactly(v *visit, repo api.Repo, query string, lines int) {
	in := api.InRepo{Repo: repo.Name}
	if hash := commitHash.FindStringSubmatch(query); hash != nil {
		if commit, err := call(v, api.CodeCommitOp, api.OfCommit{InRepo: in, Rev: hash[2]}); err == nil {
			r.Commit = &commit
		}
	}
	grep, ok := grepFor(query)
	if !ok || repo.Head == "" {
		return
	}
	grep.InRepo, grep.Limit = in, lines+1
	found, err := call(v, api.CodeGrepOp, grep)
	if err != nil {
		r.note(err)
	}
	if len(found) > lines {
		found, r.MoreLines = found[:lines], linesURL(grep)
	}
	r.Files = matchingFiles(found, grep, repo.Trunk)
}

type searchAllPage struct {
	Query string
	Repos []results
	Pager pager
}

func searchAll(v *visit) error {
	page, offset := searchAllPage{Query: strings.TrimSpace(v.query("q"))}, v.number(offsetParam)
	if page.Query == "" {
		return v.render(view{page: "search-all", title: "Search", tab: "search", data: page})
	}
	repos, err := list(v, api.RepoListOp, api.RepoList{Page: v.page()})
	if err != nil {
		return err
	}
	page.Pager.Next = repos.Pager.Next
	for i, start := 0, time.Now(); i < len(repos.Items); i++ {
		if len(page.Repos) == reposPerSearch || time.Since(start) > searchAllTime {
			page.Pager.Next = v.withQuery(offsetParam, strconv.Itoa(offset+i))
			break
		}
		if found := searchBriefly(v, repos.Items[i], page.Query); !found.Empty() || len(found.Problems) > 0 {
			page.Repos = append(page.Repos, found)
		}
	}
	return v.render(view{page: "search-all", title: "Search", tab: "search", data: page})
}

var errIndexBusy = fault.New(fault.Limit, "its index did not answer in time, so only its code was searched").Hint("search this repository by itself")

// searchBriefly leaves out the hits that hold only some of the words, of which nearly every repository has some.
func searchBriefly(v *visit, repo api.Repo, query string) results {
	found, loose := results{Repo: repo.Name}, false
	found.findExactly(v, repo, query, hitsOfEachRepo)
	ctx, cancel := context.WithTimeoutCause(v.ctx(), searchAllTime, errIndexBusy)
	defer cancel()
	ctx, warnings := notice.Collect(ctx)
	hits, err := session.Call(ctx, v.session, api.SearchOp, api.Search{InRepo: api.InRepo{Repo: repo.Name}, Query: query, Limit: hitsOfEachRepo})
	if err != nil && fault.KindOf(err) != fault.Invalid {
		found.note(cmp.Or(context.Cause(ctx), err))
	}
	for _, warning := range warnings.All() {
		if loose = loose || fault.KindOf(warning) == fault.NotFound; fault.KindOf(warning) == fault.Limit {
			found.note(warning)
		}
	}
	for i := 0; i < len(hits) && !loose; i++ {
		found.Hits = append(found.Hits, hitOf(hits[i], repo))
	}
	return found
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
