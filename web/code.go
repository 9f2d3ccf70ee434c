package web

import (
	"html/template"
	"path"
	"slices"
	"strings"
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
	repo.get("/history", showHistory)
	repo.get("/history/*", showHistory)
	repo.get("/blame/*", showBlame)
	repo.get("/commit/*", showCommit)
}

const (
	entriesPerPage = 500
	maxLinesShown  = 20_000
	episodesBeside = 20
	// panelTimeout is how long a page waits for something that it can do without.
	panelTimeout = 150 * time.Millisecond
)

// location is the revision and the path that a page shows.
type location struct {
	api.Location
	repo string
}

func findLocation(v *visit) (location, error) {
	at, err := call(v, api.CodeFindOp, api.CodeFind{InRepo: v.inRepo(), Address: v.param("*")})
	return location{at, v.repo.Name}, err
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

func (s location) document(text, folder string) template.HTML {
	return markdown.Document(text, markdown.Links{Pages: repoURL(s.repo, "tree", s.Rev), Files: repoURL(s.repo, "raw", s.Commit), Folder: folder})
}

// Markdown renders what someone wrote in a comment or a task.
func (*frame) Markdown(text string) template.HTML { return markdown.Comment(text) }

// Visible spells out the characters that could disguise a name.
func (*frame) Visible(name string) template.HTML { return markup.Text(name) }

func showCode(v *visit) error {
	if v.repo.Head == "" && v.param("*") == "" {
		return v.render(view{page: "no-code", title: "Code", tab: "code"})
	}
	at, err := findLocation(v)
	if err != nil {
		return err
	}
	latest, err := call(v, api.CodeLogOp, api.CodeLog{CodeAt: at.input(), Limit: 1})
	if err != nil {
		return err
	}
	if at.Kind == "folder" {
		return showFolder(v, folderPage{location: at, Latest: latest})
	}
	return showFile(v, filePage{location: at, Latest: latest})
}

type folderPage struct {
	location
	Latest     []api.Commit
	Entries    []api.TreeEntry
	Pager      pager
	ReadmeName string
	Readme     template.HTML
}

func showFolder(v *visit, page folderPage) (err error) {
	offset := v.number(offsetParam)
	quiet := notice.To(v.ctx(), func(error) {}) // each row says for itself that its last change is too far back
	page.Entries, err = session.Call(quiet, v.session, api.CodeTreeOp, api.CodeTree{CodeAt: page.input(), Last: true, Page: api.Page{Limit: entriesPerPage + 1, Offset: offset}})
	if err != nil {
		return err
	}
	page.Pager = v.pager(offsetParam, entriesPerPage, len(page.Entries) > entriesPerPage)
	page.Entries = page.Entries[:min(len(page.Entries), entriesPerPage)]
	if page.ReadmeName = readmeAmong(page.Entries); page.ReadmeName != "" {
		in := page.input()
		in.Path = path.Join(in.Path, page.ReadmeName)
		readme, err := call(v, api.CodeFileOp, in)
		if err != nil {
			return err
		}
		if isMarkdown(in.Path) {
			page.Readme = page.document(readme.Text, page.Path)
		} else {
			page.Readme = "<pre>" + markup.Block("", readme.Text) + "</pre>"
		}
	}
	return v.render(view{page: "folder", title: page.title(), tab: "code", data: page})
}

func readmeAmong(entries []api.TreeEntry) string {
	for _, name := range []string{"readme.md", "readme.markdown", "readme", "readme.txt", "readme.rst"} {
		at := slices.IndexFunc(entries, func(e api.TreeEntry) bool {
			return strings.EqualFold(e.Name, name) && (e.Kind == "file" || e.Kind == "executable")
		})
		if at >= 0 {
			return entries[at].Name
		}
	}
	return ""
}

func isMarkdown(name string) bool {
	return slices.Contains([]string{".md", ".markdown"}, strings.ToLower(path.Ext(name)))
}

type filePage struct {
	location
	source
	Latest          []api.Commit
	Binary, IsImage bool
	HasPreview      bool
	Preview         template.HTML
	Episodes        []api.Episode
}

// source is a file as rows of a table.
type source struct {
	Rows  template.HTML
	Lines int
	Cut   bool
}

var sources = memo.New[[2]string](4<<20, func(s source) int { return len(s.Rows) })

func showFile(v *visit, page filePage) error {
	var file api.File
	if page.Kind != "submodule" {
		var err error
		if file, err = call(v, api.CodeFileOp, page.input()); err != nil {
			return err
		}
		page.Episodes, _ = optional(v, panelTimeout, api.MemoryListOp,
			api.MemoryList{InRepo: v.inRepo(), Path: page.Path, Page: api.Page{Limit: episodesBeside}})
	}
	page.Binary, page.IsImage, page.HasPreview = file.Binary, isImage(page.Path), isMarkdown(page.Path) && !file.Binary && !file.Cut
	if page.HasPreview && v.query("show") != "source" {
		page.Preview = page.document(file.Text, path.Dir(page.Path))
	} else {
		page.source, _ = sources.Get([2]string{page.Object, page.Path}, func() (source, error) {
			lines := strings.SplitN(strings.TrimSuffix(file.Text, "\n"), "\n", maxLinesShown+1)
			shown, scanner := min(len(lines), maxLinesShown, len(file.Text)), syntax.For(page.Path)
			return source{markup.Rows(&scanner, lines[:shown], 1), shown, file.Cut || len(lines) > maxLinesShown}, nil
		})
	}
	return v.render(view{page: "file", title: page.title(), tab: "code", data: page})
}
