package web

import (
	"context"
	"html/template"
	"strconv"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/web/internal/markup"
	"github.com/bailey-forge/bailey/web/internal/syntax"
)

const (
	blameLinesPerPage = 5000
	whyTimeout        = 10 * time.Second
)

type historyPage struct {
	location
	listing[api.Commit]
}

func showHistory(v *visit) error {
	at, err := findLocation(v)
	if err != nil {
		return err
	}
	at.page = "history"
	commits, err := list(v, api.CodeLogOp, api.CodeLog{CodeAt: at.input(), Follow: at.Kind != "folder", After: v.query("after"), Limit: v.page().Limit, Offset: v.page().Offset})
	if err != nil {
		return err
	}
	return v.render(view{page: "history", title: "History of " + at.title(), tab: "code", data: historyPage{at, commits}})
}

type commitPage struct {
	api.Commit
	From string // if it is not compared with its parent
	Diff *diffView
}

func showCommit(v *visit) (err error) {
	page, named := commitPage{From: v.query("from")}, api.OfCommit{InRepo: v.inRepo(), Rev: v.param("*")}
	if page.Commit, err = call(v, api.CodeCommitOp, named); err != nil {
		return err
	}
	named.Rev = page.ID
	d, err := call(v, api.CodeDiffOp, api.CodeDiff{OfCommit: named, From: page.From, DiffPart: v.diffPart()})
	if err != nil {
		return err
	}
	page.Diff = showDiff(v, d, repoURL(v.repo.Name, "commit", page.ID)+"?"+v.url.RawQuery)
	return v.render(view{page: "commit", title: page.Subject, tab: "code", data: page})
}

type blamePage struct {
	location
	Spans []blameSpan
	Pager pager
}

type blameSpan struct {
	api.Blame
	Rows  template.HTML
	Asked int      // the line that the reader asks about
	Why   *api.Why // missing if the index did not answer
}

func showBlame(v *visit) error {
	at, err := findLocation(v)
	if err != nil {
		return err
	}
	skipped, asked := v.number("skip"), v.number("why")
	if asked > 0 {
		skipped = (asked - 1) / blameLinesPerPage * blameLinesPerPage
	}
	spans, err := call(v, api.CodeBlameOp, api.CodeBlame{CodeAt: at.input(), From: skipped + 1, To: skipped + blameLinesPerPage + 1})
	if err != nil {
		return err
	}
	file, err := call(v, api.CodeFileOp, at.input())
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(v.ctx(), syntax.Patience)
	defer cancel()
	at.page = "blame"
	page, colours, more := blamePage{location: at}, colourFile(ctx, file), false
	for _, s := range spans {
		span := blameSpan{Blame: s, Rows: markup.Rows(colours, s.Lines, s.Line)}
		if s.Line <= asked && asked < s.Line+len(s.Lines) {
			in := api.MemoryWhy{InRepo: v.inRepo(), Line: at.Path + ":" + strconv.Itoa(asked), Rev: at.Commit}
			if why, ok := optional(v, whyTimeout, api.MemoryWhyOp, in); ok {
				span.Why = &why
			}
			span.Asked = asked
		}
		page.Spans, more = append(page.Spans, span), s.Line+len(s.Lines) > skipped+blameLinesPerPage+1
	}
	if skipped > 0 {
		page.Pager.Previous = at.Page("blame") + "?skip=" + strconv.Itoa(max(skipped-blameLinesPerPage, 0))
	}
	if more {
		page.Pager.Next = at.Page("blame") + "?skip=" + strconv.Itoa(skipped+blameLinesPerPage)
	}
	return v.render(view{page: "blame", title: "Blame of " + at.title(), tab: "code", data: page})
}
