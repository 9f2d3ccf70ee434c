package markdown

import (
	"cmp"
	"context"
	"html/template"
	"math"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/bailey-forge/bailey/web/internal/markup"
	"github.com/bailey-forge/bailey/web/internal/syntax"
)

// anchorPrefix keeps a heading's ID from standing for an element of the page.
const anchorPrefix = "doc-"

// fitting is one document on its way into a page.
type fitting struct {
	request
	headings map[string]int // how often each slug has been used
}

// adjust fits a tree that is already safe to the page that shows it.
func (f *fitting) adjust(ctx context.Context, parent *html.Node) {
	for _, n := range slices.Collect(parent.ChildNodes()) {
		if id := cmp.Or(attribute(n, "id"), attribute(n, "name")); id != "" {
			setAttribute(n, "id", anchorPrefix+strings.ToLower(id))
		}
		removeAttribute(n, "name")
		switch n.DataAtom {
		case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
			f.adjustHeading(n)
		case atom.A:
			address := f.resolve(attribute(n, "href"), false)
			if removeAttribute(n, "href"); address != "" {
				setAttribute(n, "href", address)
			}
		case atom.Img:
			f.adjustImage(n)
		case atom.Source:
			f.adjustSource(n)
		case atom.Blockquote:
			adjustAlert(n)
		case atom.Table:
			setAttribute(n, "tabindex", "0") // it scrolls if it is wide
		case atom.Input:
			box := template.HTML("☐")
			if slices.ContainsFunc(n.Attr, func(a html.Attribute) bool { return a.Key == "checked" }) {
				box = "☑"
			}
			replace(n, `<span class="task-box">`+box+"</span>")
		case atom.Pre:
			var language string
			if n.FirstChild != nil {
				language, _, _ = strings.Cut(strings.TrimPrefix(attribute(n.FirstChild, "class"), "language-"), ",")
			}
			code := textOf(n)
			replace(n, `<pre tabindex="0">`+markup.Block(code, syntax.Highlight(ctx, syntax.Named(language), code, math.MaxInt))+"</pre>")
		}
		switch {
		case n.Type == html.TextNode && parent.DataAtom == atom.Code:
			replace(n, markup.Text(strings.ReplaceAll(n.Data, "\n", " ")))
		case n.Type == html.TextNode:
			replace(n, markup.Prose(strings.ReplaceAll(n.Data, "\n", " ")))
		case n.Parent != nil:
			f.adjust(ctx, n)
		}
	}
}

// adjustHeading numbers repeated headings as GitHub does, since documents link to them by those names.
func (f *fitting) adjustHeading(n *html.Node) {
	if f.comment {
		return
	}
	base := slug(typedText(n))
	name := base
	for f.headings[name] > 0 {
		name = base + "-" + strconv.Itoa(f.headings[base])
		f.headings[base]++
	}
	f.headings[name]++
	if own := attribute(n, "id"); own != "" && own != anchorPrefix+name {
		n.InsertBefore(&html.Node{Type: html.RawNode, Data: `<a id="` + html.EscapeString(own) + `"></a>`}, n.FirstChild)
	}
	setAttribute(n, "id", anchorPrefix+name)
}

// alertTones are the kinds of quotation that start with a mark such as [!NOTE].
var alertTones = map[string]string{"note": "info", "tip": "good", "important": "info", "warning": "warn", "caution": "bad"}

func adjustAlert(quote *html.Node) {
	first := quote.FirstChild
	for first != nil && first.Type == html.TextNode {
		first = first.NextSibling
	}
	if first == nil || first.DataAtom != atom.P || first.FirstChild == nil || first.FirstChild.Type != html.TextNode {
		return
	}
	opening := first.FirstChild
	mark, rest, _ := strings.Cut(opening.Data, "\n")
	kind := strings.ToLower(strings.Trim(mark, "[!] "))
	if alertTones[kind] == "" || !strings.EqualFold(strings.TrimSpace(mark), "[!"+kind+"]") {
		return
	}
	if opening.Data = rest; rest == "" && opening.NextSibling != nil && opening.NextSibling.DataAtom == atom.Br {
		first.RemoveChild(opening.NextSibling)
	}
	setAttribute(quote, "class", "alert "+alertTones[kind])
	quote.InsertBefore(&html.Node{Type: html.RawNode, Data: `<p class="alert-title">` + strings.ToUpper(kind[:1]) + kind[1:] + "</p>"}, first)
}

// resolve gives a relative address its place on the forge, or "" if it has none, and leaves any other as it is.
func (r request) resolve(address string, image bool) string {
	u, err := url.Parse(address)
	if err != nil || r.comment || u.Scheme != "" || u.Host != "" {
		return address
	}
	target := url.URL{Fragment: u.Fragment}
	if isLine := len(u.Fragment) > 1 && u.Fragment[0] == 'L' && unicode.IsDigit(rune(u.Fragment[1])); isLine && IsMarkdown(u.Path) {
		target.RawQuery = "show=source"
	} else if u.Fragment != "" && !isLine {
		target.Fragment = anchorPrefix + strings.ToLower(strings.TrimPrefix(u.Fragment, "user-content-"))
	}
	if u.Path == "" {
		return cmp.Or(target.String(), address)
	}
	if target.Path = path.Clean(u.Path); !path.IsAbs(u.Path) {
		target.Path = path.Join(r.links.Folder, u.Path)
	}
	if folders := target.Path + "/"; strings.HasPrefix(folders, "../") && !strings.HasPrefix(folders, "../../../") {
		return r.aboveRoot(target, image)
	}
	if target.Path = path.Join("/", target.Path); image {
		return r.links.Files + target.String()
	}
	return r.links.Pages + target.String()
}

func slug(heading string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == ' ':
			return '-'
		case r == '-' || r == '_' || unicode.In(r, unicode.L, unicode.M, unicode.Nd):
			return unicode.ToLower(r)
		}
		return -1
	}, strings.Trim(heading, "\n"))
}

// typedText is [textOf] with each emoji's code in its place.
func typedText(n *html.Node) string {
	if code := attribute(n, "title"); n.DataAtom == atom.Span && code != "" {
		return code
	}
	if n.Type == html.TextNode {
		return n.Data
	}
	var text strings.Builder
	for child := range n.ChildNodes() {
		text.WriteString(typedText(child))
	}
	return text.String()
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
	removeAttribute(n, key)
	n.Attr = append(n.Attr, html.Attribute{Key: key, Val: value})
}

func removeAttribute(n *html.Node, key string) {
	n.Attr = slices.DeleteFunc(n.Attr, func(a html.Attribute) bool { return a.Key == key })
}

func replace(n *html.Node, with template.HTML) {
	n.Parent.InsertBefore(&html.Node{Type: html.RawNode, Data: string(with)}, n)
	n.Parent.RemoveChild(n)
}
