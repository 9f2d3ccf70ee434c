package web

import (
	"context"
	"html/template"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/session"
	"github.com/bailey-forge/bailey/internal/memo"
	"github.com/bailey-forge/bailey/internal/notice"
	"github.com/bailey-forge/bailey/web/internal/markdown"
	"github.com/bailey-forge/bailey/web/internal/markup"
	"github.com/bailey-forge/bailey/web/internal/syntax"
)

func codeRoutes(_, repo routes) {
	repo.get("/", showCode)
	repo.get("/tree", showCode)
	repo.get("/tree/*", showCode)
	repo.get("/raw/*", servePath)
	repo.get("/blob/:id/*", serveBlob)
	repo.get("/refs", showRefs)
	repo.get("/find", findFile)
	repo.get("/find/*", findFile)
	repo.get("/compare", chooseComparison)
	repo.get("/compare/*", showComparison)
	repo.get("/history", showHistory)
	repo.get("/history/*", showHistory)
	repo.get("/blame/*", showBlame)
	repo.get("/commit/*", showCommit)
}

const (
	entriesPerPage = 1000
	maxLinesShown  = 20_000
	episodesBeside = 20
	// panelTimeout is how long a page waits for something that it can do without.
	panelTimeout = 150 * time.Millisecond
	// A folder's page searches this many milliseconds for its entries' last changes: at first, and when it is asked for the rest.
	firstSearch, furtherSearch = 5, 500
)

// location is the revision and the path that a page shows.
type location struct {
	api.Location
	repo string
	page string // history or blame, or "" for the tree
}

func findLocation(v *visit) (location, error) {
	at, err := call(v, api.CodeFindOp, api.CodeFind{InRepo: v.inRepo(), Address: v.param("*")})
	return location{Location: at, repo: v.repo.Name}, err
}

// input names the commit, so that every part of a page shows the same one.
func (s location) input() api.CodeAt {
	return api.CodeAt{InRepo: api.InRepo{Repo: s.repo}, Rev: s.Commit, Path: s.Path}
}

// Page is the address of the tree, history, blame or raw page for this path.
func (s location) Page(kind string) string { return repoURL(s.repo, kind, s.Rev, s.Path) }

// Child is the address of an entry of this folder.
func (s location) Child(name string) string {
	return repoURL(s.repo, "tree", s.Rev, path.Join(s.Path, name))
}

// Picker is the address at which another branch or tag can be chosen for this path's tree, history or blame page.
func (s location) Picker() string {
	if s.Path == "" && s.page == "" {
		return repoURL(s.repo, "refs")
	}
	return repoURL(s.repo, "refs") + "?" + url.Values{"page": {s.page}, "path": {s.Path}}.Encode()
}

// RevLabel shortens a hash.
func (s location) RevLabel() string {
	if s.Rev == s.Commit {
		return s.Rev[:8]
	}
	return s.Rev
}

// Crumbs lead from the root to here.
func (s location) Crumbs() []link {
	crumbs, above := []link{{Label: path.Base(s.repo), URL: repoURL(s.repo, "tree", s.Rev)}}, ""
	for name := range strings.FieldsFuncSeq(s.Path, func(r rune) bool { return r == '/' }) {
		above = path.Join(above, name)
		crumbs = append(crumbs, link{Label: name, URL: repoURL(s.repo, "tree", s.Rev, above)})
	}
	crumbs[len(crumbs)-1].Current = true
	return crumbs
}

func (s location) title() string { return strings.TrimPrefix(s.Path+" at ", " at ") + s.RevLabel() }

// document loads images from other hosts at once only where a maintainer has let the text in.
func (s location) document(v *visit, text, folder string) template.HTML {
	links := markdown.Links{Pages: repoURL(s.repo, "tree", s.Rev), Files: repoURL(s.repo, "raw", s.Commit), Folder: folder}
	if !v.site.config.NoOutsideImages {
		v.allowOutsideImages()
		if links.Outside = markdown.OnClick; s.Protected {
			links.Outside = markdown.Loaded
		}
	}
	return markdown.Document(text, links)
}

// CloneURL is the repository's address for git over HTTP.
func (f *frame) CloneURL() string {
	return strings.TrimSuffix(f.visit.site.forge.HTTPURL, "/") + repoURL(f.Repo.Name) + ".git"
}

// Markdown renders what someone wrote in a comment or a task. It loads no image.
func (*frame) Markdown(text string) template.HTML { return markdown.Comment(text) }

// Visible spells out the characters that could disguise a name.
func (*frame) Visible(name string) template.HTML { return markup.Text(name) }

// Path is [frame.Visible] for a file's path. Its name stands out, and a line breaks after a folder if it can.
func (*frame) Path(file string) template.HTML {
	folder, name := path.Split(file)
	var folders template.HTML
	for part := range strings.SplitAfterSeq(folder, "/") {
		folders += markup.Text(part) + "<wbr>"
	}
	return `<span class="folders">` + folders + "</span>" + markup.Text(name)
}

func showCode(v *visit) error {
	if v.repo.Head == "" && v.param("*") == "" {
		return v.render(view{page: "no-code", title: "Code", tab: "code"})
	}
	at, err := findLocation(v)
	if err != nil {
		return err
	}
	// Git looks for the last change while the rest of the page is made.
	latest := sync.OnceValues(func() ([]api.Commit, error) {
		return call(v, api.CodeLogOp, api.CodeLog{CodeAt: at.input(), Limit: 1})
	})
	var asking sync.WaitGroup
	defer asking.Wait()
	asking.Go(func() { _, _ = latest() })
	if at.Kind == "folder" {
		return showFolder(v, folderPage{location: at}, latest)
	}
	return showFile(v, filePage{location: at}, latest)
}

type folderPage struct {
	location
	Latest     []api.Commit
	Entries    []api.TreeEntry
	Pager      pager
	Document   template.HTML
	Unfinished string // the address that finds more of the last changes, if any is missing
}

func showFolder(v *visit, page folderPage, latest func() ([]api.Commit, error)) (err error) {
	offset := v.number(offsetParam)
	quiet := notice.To(v.ctx(), func(error) {}) // the page says for itself that last changes are missing
	within := firstSearch
	if v.query("last") != "" {
		within = furtherSearch
	}
	page.Entries, err = session.Call(quiet, v.session, api.CodeTreeOp, api.CodeTree{CodeAt: page.input(), Last: true, Within: within, Page: api.Page{Limit: entriesPerPage + 1, Offset: offset}})
	if err != nil {
		return err
	}
	page.Pager = v.pager(offsetParam, entriesPerPage, len(page.Entries) > entriesPerPage)
	page.Entries = page.Entries[:min(len(page.Entries), entriesPerPage)]
	if slices.ContainsFunc(page.Entries, func(e api.TreeEntry) bool { return e.Last.ID == "" }) {
		page.Unfinished = repoURL(v.repo.Name, "tree", page.Commit, page.Path) + "?last=more&offset=" + strconv.Itoa(offset)
	}
	if page.Readme != "" {
		in := page.input()
		in.Path = page.Readme
		readme, err := call(v, api.CodeFileOp, in)
		if err != nil {
			return err
		}
		if markdown.IsMarkdown(in.Path) {
			page.Document = page.document(v, readme.Text, path.Dir(in.Path))
		} else {
			page.Document = `<pre class="typed">` + markup.ProseBlock(readme.Text) + "</pre>"
		}
	}
	if page.Latest, err = latest(); err != nil {
		return err
	}
	return v.render(view{page: "folder", title: page.title(), tab: "code", data: page})
}

// ReadmeName is the README's path from this folder.
func (p folderPage) ReadmeName() string { return strings.TrimPrefix(p.Readme, p.Path+"/") }

type filePage struct {
	location
	source
	Latest          []api.Commit
	Binary, IsImage bool
	Encoding        string
	HasPreview      bool
	Preview         template.HTML
	Episodes        []api.Episode
	EpisodesLate    bool // the index did not answer in time
}

// source is a file as rows of a table.
type source struct {
	Rows  template.HTML
	Lines int
	Cut   bool
}

var sources = memo.New[[3]string](4<<20, func(s source) int { return len(s.Rows) })

func showFile(v *visit, page filePage, latest func() ([]api.Commit, error)) (err error) {
	var file api.File
	if page.Kind != "submodule" {
		if file, err = call(v, api.CodeFileOp, page.input()); err != nil {
			return err
		}
		var listed bool
		page.Episodes, listed = optional(v, panelTimeout, api.MemoryListOp,
			api.MemoryList{InRepo: v.inRepo(), Path: page.Path, Page: api.Page{Limit: episodesBeside}})
		page.EpisodesLate = !listed
	}
	page.Binary, page.IsImage, page.HasPreview = file.Binary, isImage(page.Path), markdown.IsMarkdown(page.Path) && !file.Binary && !file.Cut
	page.Encoding = file.Encoding
	if page.HasPreview && v.query("show") != "source" && v.query("plain") == "" {
		page.Preview = page.document(v, file.Text, path.Dir(page.Path))
	} else {
		page.source, _ = sources.Get([3]string{page.Object, page.Path, file.Encoding}, func() (source, error) {
			lines := strings.SplitN(strings.TrimSuffix(file.Text, "\n"), "\n", maxLinesShown+1)
			shown := min(len(lines), maxLinesShown, len(file.Text))
			ctx, cancel := context.WithTimeout(v.ctx(), syntax.Patience)
			defer cancel()
			rows := markup.Rows(colourFile(ctx, file), lines[:shown], 1)
			return source{rows, shown, file.Cut || len(lines) > maxLinesShown}, ctx.Err() // rows that lack their colours are not kept
		})
	}
	if page.Rev == v.repo.Trunk { // which is where citations are looked up
		page.Rows = markup.MarkCited(page.Rows, citedLines(page.Episodes, page.Path))
	}
	if page.Latest, err = latest(); err != nil {
		return err
	}
	return v.render(view{page: "file", title: page.title(), tab: "code", data: page})
}

func colourFile(ctx context.Context, file api.File) syntax.Colours {
	return syntax.Highlight(ctx, syntax.OfFile(file.Path, file.Text), file.Text, maxLinesShown)
}
