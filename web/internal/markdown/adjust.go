package markdown

import (
	"cmp"
	"html/template"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/bailey-forge/bailey/web/internal/markup"
)

// anchorPrefix keeps a heading's ID from standing for an element of the page.
const anchorPrefix = "doc-"

// adjust fits a tree that is already safe to the page that shows it.
func (r request) adjust(parent *html.Node) {
	for _, n := range slices.Collect(parent.ChildNodes()) {
		switch n.DataAtom {
		case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
			if !r.comment {
				setAttribute(n, "id", anchorPrefix+slug(textOf(n)))
			}
		case atom.A:
			setAttribute(n, "href", r.resolve(attribute(n, "href"), r.links.Pages))
		case atom.Img:
			r.adjustImage(n)
		case atom.Input:
			box := template.HTML("☐")
			if slices.ContainsFunc(n.Attr, func(a html.Attribute) bool { return a.Key == "checked" }) {
				box = "☑"
			}
			replace(n, box)
		case atom.Pre:
			var language string
			if n.FirstChild != nil {
				language = strings.TrimPrefix(attribute(n.FirstChild, "class"), "language-")
			}
			replace(n, "<pre>"+markup.Block(language, textOf(n))+"</pre>")
		}
		switch {
		case n.Type == html.TextNode:
			replace(n, markup.Text(asProse.Replace(n.Data)))
		case n.Parent != nil:
			r.adjust(n)
		}
	}
}

var asProse = strings.NewReplacer("\n", " ", "\u00a0", " ")

// adjustImage loads only the repository's own images. Any other would tell its host who is reading.
func (r request) adjustImage(n *html.Node) {
	source, alt := attribute(n, "src"), attribute(n, "alt")
	if own := r.resolve(source, r.links.Files); own != source && strings.HasPrefix(own, "/") {
		setAttribute(n, "src", own)
		setAttribute(n, "alt", cmp.Or(alt, path.Base(source)))
		return
	}
	label := markup.Text(cmp.Or(alt, "image"))
	if source == "" || slices.ContainsFunc(slices.Collect(n.Ancestors()), func(a *html.Node) bool { return a.DataAtom == atom.A }) {
		replace(n, `<span class="picture">`+label+"</span>")
	} else {
		replace(n, template.HTML(`<a class="picture" rel="nofollow" href="`+html.EscapeString(source)+`">`)+label+"</a>")
	}
}

// resolve puts a relative address under root, and leaves any other as it is.
func (r request) resolve(address, root string) string {
	u, err := url.Parse(address)
	if err != nil || r.comment || u.Scheme != "" || u.Host != "" {
		return address
	}
	target := url.URL{Fragment: u.Fragment}
	if isLine := len(u.Fragment) > 1 && u.Fragment[0] == 'L' && unicode.IsDigit(rune(u.Fragment[1])); u.Fragment != "" && !isLine {
		target.Fragment = anchorPrefix + strings.ToLower(u.Fragment)
	}
	if u.Path == "" {
		return target.String()
	}
	if target.Path = path.Clean(u.Path); !path.IsAbs(u.Path) {
		target.Path = path.Join("/", r.links.Folder, u.Path)
	}
	return root + target.String()
}

func slug(heading string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == ' ':
			return '-'
		case r == '-' || r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r):
			return unicode.ToLower(r)
		}
		return -1
	}, strings.TrimSpace(heading))
}

func textOf(n *html.Node) string {
	var text strings.Builder
	for d := range n.Descendants() {
		if d.Type == html.TextNode {
			text.WriteString(d.Data)
		}
	}
	return text.String()
}

func attribute(n *html.Node, key string) string {
	if at := slices.IndexFunc(n.Attr, func(a html.Attribute) bool { return a.Key == key }); at >= 0 {
		return n.Attr[at].Val
	}
	return ""
}

func setAttribute(n *html.Node, key, value string) {
	n.Attr = append(slices.DeleteFunc(n.Attr, func(a html.Attribute) bool { return a.Key == key }), html.Attribute{Key: key, Val: value})
}

func replace(n *html.Node, with template.HTML) {
	n.Parent.InsertBefore(&html.Node{Type: html.RawNode, Data: string(with)}, n)
	n.Parent.RemoveChild(n)
}
