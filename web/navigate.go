package web

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/session"
	"github.com/bailey-forge/bailey/internal/fault"
)

type refsPage struct {
	listing[api.Ref]
	Kind, Filter string
	Page, Path   string // what each ref's link leads to
}

// showRefs is also the branch picker: its links keep the page and the path that the reader came from.
func showRefs(v *visit) (err error) {
	page := refsPage{Kind: v.query("kind"), Filter: strings.TrimSpace(v.query("q")), Page: v.query("page"), Path: v.query("path")}
	if !slices.Contains([]string{"history", "blame"}, page.Page) {
		page.Page = "tree"
	}
	if slices.Contains(strings.Split(page.Path, "/"), "..") { // a browser would follow it out of the repository
		page.Path = ""
	}
	in := api.CodeRefs{InRepo: v.inRepo(), Kind: "branch", Match: page.Filter, Page: v.page()}
	if page.Kind == "tags" {
		in.Kind = "tag"
	}
	if page.listing, err = list(v, api.CodeRefsOp, in); err != nil {
		return err
	}
	return v.render(view{page: "refs", title: "Branches and tags", tab: "code", data: page})
}

type findPage struct {
	location
	listing[api.FilePath]
	Filter string
}

func findFile(v *visit) error {
	at, err := findLocation(v)
	if err != nil {
		return err
	}
	page := findPage{location: at, Filter: v.query("q")}
	if page.listing, err = list(v, api.CodePathsOp, api.CodePaths{InRepo: v.inRepo(), Rev: at.Commit, Query: page.Filter, Page: v.page()}); err != nil {
		return err
	}
	return v.render(view{page: "find", title: "Go to file", tab: "code", data: page})
}

type comparePage struct {
	From, To string
	Direct   bool // the two are compared as they are, and not from where they parted
	Commits  []api.Commit
	More     string // the address of all commits, if there are more
	Diff     *diffView
	Problem  *fault.Error
	Choices  []api.Ref // that the form suggests
}

// chooseComparison shows the form alone, or leads to what it has asked for.
func chooseComparison(v *visit) error {
	from, to := cmp.Or(strings.TrimSpace(v.query("from")), v.repo.Trunk), strings.TrimSpace(v.query("to"))
	if to == "" {
		return comparePage{From: from}.render(v, "Compare", http.StatusOK)
	}
	dots := "..."
	if v.query("direct") != "" {
		dots = ".."
	}
	return v.echo.Redirect(http.StatusSeeOther, repoURL(v.repo.Name, "compare")+"/"+url.PathEscape(from+dots+to))
}

// showComparison reads A...B, A..B, or B alone. No ref's name has two dots in a row.
func showComparison(v *visit) error {
	from, to, both := strings.Cut(v.param("*"), "..")
	if !both {
		from, to = "", "."+from
	}
	to, threeDots := strings.CutPrefix(to, ".")
	page, status := comparePage{From: cmp.Or(from, v.repo.Trunk), To: cmp.Or(to, v.repo.Trunk), Direct: !threeDots}, http.StatusOK
	if err := page.compare(v); fault.KindOf(err) == fault.NotFound || fault.KindOf(err) == fault.Invalid {
		status, page.Problem = session.Explain(err)
	} else if err != nil {
		return err
	}
	return page.render(v, "Compare "+page.From+" with "+page.To, status)
}

func (p comparePage) render(v *visit, title string, status int) error {
	for _, kind := range []string{"branch", "tag"} {
		found, err := call(v, api.CodeRefsOp, api.CodeRefs{InRepo: v.inRepo(), Kind: kind, Page: api.Page{Limit: choicesShown}})
		if err != nil {
			return err
		}
		p.Choices = append(p.Choices, found...)
	}
	return v.render(view{page: "compare", title: title, tab: "code", status: status, data: p})
}

func (p *comparePage) compare(v *visit) error {
	d, err := call(v, api.CodeDiffOp, api.CodeDiff{OfCommit: api.OfCommit{InRepo: v.inRepo(), Rev: p.To}, From: p.From, MergeBase: !p.Direct, DiffPart: v.diffPart()})
	if err != nil {
		return err
	}
	p.Diff = showDiff(v, d, v.url.EscapedPath())
	p.Commits, err = call(v, api.CodeLogOp, api.CodeLog{CodeAt: api.CodeAt{InRepo: v.inRepo(), Rev: d.Head}, After: p.From, Limit: pageSize + 1})
	if len(p.Commits) > pageSize {
		p.Commits, p.More = p.Commits[:pageSize], repoURL(v.repo.Name, "history", d.Head)+"?after="+url.QueryEscape(p.From)
	}
	return err
}
