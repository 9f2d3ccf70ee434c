package web

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"html/template"
	"maps"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/internal/memo"
	"github.com/bailey-forge/bailey/web/internal/markup"
	"github.com/bailey-forge/bailey/web/internal/syntax"
)

const (
	filesPerPage = 100
	layoutCookie = "layout"
	wideContext  = 25
	wholeFile    = 1_000_000
)

// diffView is what the part "diff" shows.
type diffView struct {
	api.Diff
	Shown   []*fileView
	Split   bool
	Layouts []link
	Pager   pager
	Held    string // the push that has its objects, if they are not in the repository
	Whole   string // when only one file was asked for, the address of all

	address url.URL // of a page that shows this diff, and reads a [visit.diffPart] from its query
	part    api.DiffPart
	visit   *visit

	coloursUntil time.Time // after which its files go without colours
}

// fileView is one file of a diffView.
type fileView struct {
	api.FileDiff
	Anchor   string
	Segments []segment
	Review   *fileReview // only in a Place

	diff     *diffView
	repo     string
	coloured *colouring // nil until a file needs its colours
}

// segment is rows of a table, and the discussion of the last of them.
type segment struct {
	Rows template.HTML
	discussion
}

// diffPart is the part of a diff that the query asks for.
func (v *visit) diffPart() api.DiffPart {
	return api.DiffPart{Path: v.query("path"), Skip: v.number("skip"), Text: v.query("text") != "", Context: v.number("context"),
		Limit: filesPerPage, Offset: v.number(offsetParam)}
}

// showDiff lays out a diff that takes no comments. Its links lead to address, which must show it too.
func showDiff(v *visit, d api.Diff, address string) *diffView {
	return showDiffPart(v, d, address, v.diffPart(), "")
}

// showDiffPart is [showDiff] for any part, also of a held push.
func showDiffPart(v *visit, d api.Diff, address string, part api.DiffPart, held string) *diffView {
	view := newDiffView(v, d, address, part)
	view.Held = held
	for _, f := range view.Shown {
		f.Segments = []segment{{Rows: join(f.rows(markup.Layout{}))}}
	}
	return view
}

func newDiffView(v *visit, d api.Diff, address string, part api.DiffPart) *diffView {
	view := &diffView{Diff: d, Split: prefersSplit(v), part: part, visit: v, coloursUntil: time.Now().Add(syntax.Patience)}
	if parsed, err := url.Parse(address); err == nil {
		view.address = *parsed
	}
	for _, name := range []string{"Unified", "Split"} {
		query := v.url.Query()
		query.Set("view", strings.ToLower(name))
		view.Layouts = append(view.Layouts, link{Label: name, URL: v.url.EscapedPath() + "?" + query.Encode() + "#changes", Current: view.Split == (name == "Split")})
	}
	if offset := view.part.Offset; view.part.Path != "" {
		view.Whole = view.link(nil, "changes")
	} else {
		if offset > 0 {
			view.Pager.Previous = view.link(url.Values{offsetParam: {strconv.Itoa(max(offset-filesPerPage, 0))}}, "changes")
		}
		if offset+len(d.Files) < d.Total {
			view.Pager.Next = view.link(url.Values{offsetParam: {strconv.Itoa(offset + len(d.Files))}}, "changes")
		}
	}
	for _, f := range d.Files {
		view.Shown = append(view.Shown, &fileView{FileDiff: f, Anchor: fileAnchor(d.Head, f.Path), diff: view, repo: v.repo.Name})
	}
	return view
}

// fileAnchor holds the commit, so that a line that was picked in one revision means nothing in another.
func fileAnchor(head, path string) string {
	return fmt.Sprintf("f%.6x", sha256.Sum256([]byte(head+path)))
}

// prefersSplit remembers the last choice.
func prefersSplit(v *visit) bool {
	chosen := v.query("view")
	if chosen == "split" || chosen == "unified" {
		v.site.cookies.set(v.echo, layoutCookie, chosen, 365*24*time.Hour)
	}
	return cmp.Or(chosen, v.site.cookies.get(v.echo, layoutCookie)) == "split"
}

func (d *diffView) link(part url.Values, fragment string) string {
	address, query := d.address, d.address.Query()
	for _, name := range []string{"path", "skip", "text", "context", "at", "view", linesParam, offsetParam} {
		query.Del(name)
	}
	maps.Copy(query, part)
	address.RawQuery, address.Fragment = query.Encode(), fragment
	return address.String()
}

// Range says which files this page has, if it has not all.
func (d *diffView) Range() string {
	if len(d.Files) == d.Total || d.Whole != "" || len(d.Files) == 0 {
		return ""
	}
	return fmt.Sprintf("%d to %d", d.part.Offset+1, d.part.Offset+len(d.Files))
}

// Size sums up the lines of a diff, if this page has counted them all.
func (d *diffView) Size() *api.Size {
	size := api.Size{Files: len(d.Files)}
	for _, f := range d.Files {
		if f.Omitted == "budget" && f.Old.Size+f.New.Size == 0 {
			return nil
		}
		size.Added, size.Deleted = size.Added+f.Added, size.Deleted+f.Deleted
	}
	if size.Files < max(d.Total, 1) {
		return nil
	}
	return &size
}

type rowsKey struct {
	path, oldPath string
	before, after api.FileSide
	part          api.DiffPart
	layout        markup.Layout
}

var drawnRows = memo.New[rowsKey](4<<20, func(rows []markup.Row) (size int) {
	for _, row := range rows {
		size += 48 + len(row.HTML)
	}
	return size
})

func (f *fileView) rows(layout markup.Layout) []markup.Row {
	if len(f.Hunks) == 0 {
		return nil
	}
	layout.Split = f.Split()
	f.expand(&layout)
	rows, _ := drawnRows.Get(rowsKey{f.Path, f.OldPath, f.Old, f.New, f.diff.part, layout}, func() ([]markup.Row, error) {
		ctx, cancel := context.WithDeadline(f.diff.visit.ctx(), f.diff.coloursUntil)
		defer cancel()
		before, after := f.colours(ctx)
		return markup.Diff(f.Hunks, layout, before, after), ctx.Err() // rows that lack their colours are not kept
	})
	return rows
}

func join(rows []markup.Row) template.HTML {
	size := 0
	for _, row := range rows {
		size += len(row.HTML)
	}
	var all strings.Builder
	all.Grow(size)
	for _, row := range rows {
		all.WriteString(string(row.HTML))
	}
	return template.HTML(all.String())
}

// Split is false for a file that has only one side.
func (f *fileView) Split() bool { return f.diff.Split && f.Old.Kind != "" && f.New.Kind != "" }

// Alone is the address of this file by itself, with one more parameter if that is named.
func (f *fileView) Alone(name string, value int) string {
	query := url.Values{"path": {f.Path}}
	if f.diff.part.Text {
		query.Set("text", "1")
	}
	if f.diff.part.Context > 0 {
		query.Set("context", strconv.Itoa(f.diff.part.Context))
	}
	if name != "" {
		query.Set(name, strconv.Itoa(value))
	}
	return f.diff.link(query, f.Anchor)
}

// Wider leads to more of the lines around the edits, if there can be more.
func (f *fileView) Wider() *link {
	switch context := f.diff.part.Context; {
	case len(f.Hunks) == 0 || f.Old.Kind == "" || f.New.Kind == "" || context >= wholeFile:
		return nil
	case context < wideContext:
		return &link{Label: "More context", URL: f.Alone("context", wideContext)}
	}
	return &link{Label: "Whole file", URL: f.Alone("context", wholeFile)}
}

// KindChange says what is notable about the file's mode.
func (f *fileView) KindChange() string {
	switch before, after := f.Old.Kind, f.New.Kind; {
	case before != "" && after != "" && before != after:
		return before + " → " + after
	case cmp.Or(before, after) != "file" && before != after, after == "link", after == "submodule":
		return cmp.Or(before, after)
	}
	return ""
}

// version is one side of a file that is not shown as lines.
type version struct {
	Label, URL string
	Size       int64
}

// Versions are those that exist.
func (f *fileView) Versions() (versions []version) {
	for i, side := range []api.FileSide{f.Old, f.New} {
		if side.Kind != "" {
			address := []string{"blob", side.Object, path.Base(f.Path)}
			if !f.InRepo() {
				address = append([]string{"pushes", f.diff.Held}, address...)
			}
			versions = append(versions, version{[]string{"Before", "After"}[i], repoURL(f.repo, address...), side.Size})
		}
	}
	return versions
}

// InRepo reports whether the file's commit can be browsed.
func (f *fileView) InRepo() bool { return f.diff.Held == "" }

// IsImage looks only at the name. The route that serves the file looks at its content.
func (f *fileView) IsImage() bool { return isImage(f.Path) }

func isImage(name string) bool {
	return slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".ico", ".svg"}, strings.ToLower(path.Ext(name)))
}

// riskLabels say why a file is on top.
var riskLabels = map[string]string{
	"policy": "policy", "ci": "CI", "agent-instructions": "agent instructions", "check-input": "what the checks run",
	"dependencies": "dependencies", "deleted-test": "deleted test", "weakened-test": "weakened test",
}

// RiskLabel is a kind of risk in words.
func (*frame) RiskLabel(kind string) string { return cmp.Or(riskLabels[kind], kind) }
