// Package refill puts what was sent back into a form of a rendered page, and says there why it was refused.
package refill

import (
	"bytes"
	"errors"
	"io"
	"net/url"
	"slices"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// Page is a whole page of the forge.
type Page struct {
	root, main *html.Node
	forms      []*Form
}

// Parse refuses anything that has no main element.
func Parse(page []byte) (*Page, error) {
	root, err := html.Parse(bytes.NewReader(page))
	if err != nil {
		return nil, err
	}
	p := &Page{root: root}
	var controls []*html.Node
	for n := range root.Descendants() {
		switch n.DataAtom {
		case atom.Main:
			p.main = n
		case atom.Form:
			if enclosing(n, atom.Template) == nil {
				p.forms = append(p.forms, &Form{node: n})
			}
		case atom.Input, atom.Textarea, atom.Select, atom.Button:
			controls = append(controls, n)
		}
	}
	if p.main == nil {
		return nil, errors.New("it is no page")
	}
	for _, control := range controls {
		id, around := attr(control, "form"), enclosing(control, atom.Form)
		if at := slices.IndexFunc(p.forms, func(f *Form) bool { return (id == "" && f.node == around) || (id != "" && attr(f.node, "id") == id) }); at >= 0 {
			p.forms[at].controls = append(p.forms[at].controls, control)
		}
	}
	return p, nil
}

// Form finds the form that posts to a path and has the hidden values that were sent, or nil.
// A name whose list of values is nil stands for any value.
func (p *Page) Form(path string, sent url.Values) (found *Form) {
	best := -1
	for _, f := range p.forms {
		if score := f.likeness(path, sent); score > best {
			found, best = f, score
		}
	}
	return found
}

// WithNotice writes the page with a notice, whose ID is "refusal". That stands at the named field, or else in the form
// if it has anything to type in, or else at the top.
func (p *Page) WithNotice(markup io.Reader, form *Form, field string) ([]byte, error) {
	nodes, err := html.ParseFragment(markup, p.main)
	if err != nil {
		return nil, err
	}
	for n := range p.root.Descendants() {
		unset(n, "autofocus")
	}
	notice, typed := nodes[0], form.typed()
	focused := notice
	switch wrong := form.control(field); {
	case wrong != nil:
		focused = wrong
		set(focused, "aria-invalid", "true")
		set(focused, "aria-describedby", "refusal")
		row := rowOf(focused)
		row.Parent.InsertBefore(notice, row.NextSibling)
	case slices.ContainsFunc(typed, func(n *html.Node) bool { return valueOf(n) != "" }):
		form.node.InsertBefore(notice, form.node.FirstChild)
	default:
		p.main.InsertBefore(notice, p.main.FirstChild)
	}
	set(focused, "autofocus", "")
	reveal(notice)
	var out bytes.Buffer
	err = html.Render(&out, p.root)
	return out.Bytes(), err
}

// reveal opens the folded sections around a node.
func reveal(n *html.Node) {
	for around := range n.Ancestors() {
		if around.DataAtom == atom.Details {
			set(around, "open", "")
		}
	}
}

func enclosing(n *html.Node, kind atom.Atom) *html.Node {
	for around := range n.Ancestors() {
		if around.DataAtom == kind {
			return around
		}
	}
	return nil
}

func attr(n *html.Node, name string) string {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

func unset(n *html.Node, name string) {
	n.Attr = slices.DeleteFunc(n.Attr, func(a html.Attribute) bool { return a.Key == name })
}

func set(n *html.Node, name, value string) {
	unset(n, name)
	n.Attr = append(n.Attr, html.Attribute{Key: name, Val: value})
}
