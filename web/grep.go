package web

import (
	"cmp"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/web/internal/markdown"
)

// A long line is shown from a little before its first match.
const (
	maxLineShown = 400
	leadIn       = 80
)

// matchingFile is a file, and those of its lines that match.
type matchingFile struct {
	Path, URL string
	Lines     []hit
}

// showLines is the search page when it shows nothing but matching lines.
func showLines(v *visit, page searchPage) error {
	page.Query = v.query("q") // spaces count here
	page.Grep = &api.CodeGrep{InRepo: v.inRepo(), Pattern: page.Query, Regex: v.query("regex") != "", IgnoreCase: v.query("case") == "",
		Rev: strings.TrimSpace(v.query("rev")), Path: strings.TrimSpace(v.query("path")), Page: v.page()}
	if page.Query != "" {
		lines, err := list(v, api.CodeGrepOp, *page.Grep)
		if err != nil && fault.KindOf(err) == fault.Internal {
			return err
		} else if err != nil {
			page.note(err)
		}
		page.Files, page.Pager = matchingFiles(lines.Items, *page.Grep, cmp.Or(page.Grep.Rev, v.repo.Trunk)), lines.Pager
	}
	return v.render(view{page: "search", title: "Search", tab: "search", data: page})
}

var searchFilter = regexp.MustCompile(`(?:^|\s)(kind|path|author):(\S+)`)

// grepFor turns a query of the ranked search into one for lines, unless it asks for something else than code.
func grepFor(query string) (in api.CodeGrep, ok bool) {
	for _, filter := range searchFilter.FindAllStringSubmatch(query, -1) {
		switch name, value := filter[1], filter[2]; {
		case name == "path" && in.Path == "" && strings.HasPrefix(value, "/"):
			in.Path = value + "*"
		case name == "path" && in.Path == "" && strings.Contains(value, "*"):
			in.Path = "*" + value
		case name == "path" && in.Path == "":
			in.Path = "*" + value + "*"
		case name != "kind" || value != "code":
			return in, false
		}
	}
	in.Pattern, in.IgnoreCase = strings.TrimSpace(searchFilter.ReplaceAllString(query, "")), true
	if phrase := strings.Split(in.Pattern, `"`); len(phrase) == 3 && phrase[0]+phrase[2] == "" {
		in.Pattern = phrase[1]
	}
	return in, in.Pattern != ""
}

func linesURL(in api.CodeGrep) string {
	return repoURL(in.Repo, "search") + "?" + url.Values{"kind": {"lines"}, "q": {in.Pattern}, "path": {in.Path}}.Encode()
}

func matchingFiles(lines []api.GrepLine, in api.CodeGrep, rev string) (files []matchingFile) {
	expression := in.Pattern
	if !in.Regex {
		expression = regexp.QuoteMeta(expression)
	}
	if in.IgnoreCase {
		expression = "(?i)" + expression
	}
	marker, _ := regexp.Compile(expression) // git has found the lines, so one that Go cannot read only goes without marks
	for _, line := range lines {
		if len(files) == 0 || files[len(files)-1].Path != line.Path {
			files = append(files, matchingFile{Path: line.Path, URL: repoURL(in.Repo, "tree", rev, line.Path)})
		}
		file := &files[len(files)-1]
		shown := marked(line, marker)
		if shown.URL = file.URL; markdown.IsMarkdown(file.Path) {
			shown.URL += "?show=source"
		}
		shown.URL += "#L" + strconv.Itoa(line.Line)
		file.Lines = append(file.Lines, shown)
	}
	return files
}

func marked(line api.GrepLine, marker *regexp.Regexp) (h hit) {
	h.Line, h.Text = line.Line, strings.TrimSuffix(line.Text, "\r")
	if marker != nil && len(h.Text) > maxLineShown {
		if first := marker.FindStringIndex(h.Text); first != nil && first[0] > leadIn {
			h.Text = "…" + strings.ToValidUTF8(h.Text[first[0]-leadIn:], "")
		}
	}
	if len(h.Text) > maxLineShown {
		h.Text = strings.ToValidUTF8(h.Text[:maxLineShown], "") + "…"
	}
	if marker != nil {
		for _, at := range marker.FindAllStringIndex(h.Text, -1) {
			h.Marks = append(h.Marks, api.Span{Start: at[0], End: at[1]})
		}
	}
	return h
}
