// Package templates holds the HTML, CSS and JavaScript of the web pages, and turns them into responses.
//
// Files are found by their paths, so adding one needs no other change:
//
//	layout.html      the frame of every page
//	pages/NAME.html  the page NAME; it defines "content"
//	parts/*.html     definitions that every page may use
//	static/*.css     joined into one style sheet, in the order of their names
//	static/*.js      modules that every page loads
//
// Nothing is parsed or hashed before it is needed, so the command line pays nothing for it.
package templates

import (
	"embed"
	"html/template"
	"io"
	"sync"
)

//go:embed layout.html pages parts static
var files embed.FS

// Layout is the definition that writes a whole page.
const Layout = "layout.html"

var shared = sync.OnceValues(func() (*template.Template, error) {
	return template.New(Layout).Funcs(funcs()).ParseFS(files, Layout, "parts/*.html")
})

var parsed sync.Map // a page's name to its *template.Template

// Render writes one definition, as the named page sees it: [Layout], a part, or one of the page's own.
func Render(w io.Writer, page, definition string, data any) error {
	t, err := parse(page)
	if err != nil {
		return err
	}
	return t.ExecuteTemplate(w, definition, data)
}

func parse(page string) (*template.Template, error) {
	if t, ok := parsed.Load(page); ok {
		return t.(*template.Template), nil
	}
	t, err := shared()
	if err != nil {
		return nil, err
	}
	if t, err = t.Clone(); err != nil {
		return nil, err
	}
	if t, err = t.ParseFS(files, "pages/"+page+".html"); err != nil {
		return nil, err
	}
	parsed.Store(page, t)
	return t, nil
}
