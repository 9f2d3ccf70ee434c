package markdown

import (
	"cmp"
	"html/template"
	"net/url"
	"path"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/bailey-forge/bailey/web/internal/markup"
)

// imageAt gives the address from which an image may be loaded at once, or "".
func (r request) imageAt(source string) string {
	if own := r.resolve(source, true); own != source && strings.HasPrefix(own, "/") {
		return own
	}
	if r.links.Outside == Loaded && hostOf(source) != "" {
		return source
	}
	return ""
}

// hostOf is empty unless an address leads to another host on the web.
func hostOf(address string) string {
	if u, err := url.Parse(address); err == nil && slices.Contains([]string{"", "http", "https"}, u.Scheme) {
		return u.Host
	}
	return ""
}

func (r request) adjustImage(n *html.Node) {
	source, alt := attribute(n, "src"), attribute(n, "alt")
	if address := r.imageAt(source); address != "" {
		setAttribute(n, "src", address)
		setAttribute(n, "alt", cmp.Or(alt, path.Base(source)))
		if hostOf(address) != "" {
			setAttribute(n, "referrerpolicy", "no-referrer")
		}
		return
	}
	attributes, label := ` class="picture"`, markup.Text(cmp.Or(alt, "image"))
	if host := hostOf(source); host != "" && r.links.Outside == OnClick {
		attributes += ` data-image="` + html.EscapeString(source) + `" title="Load this image from ` + html.EscapeString(host) + `"`
	}
	if r.resolve(source, true) == "" || slices.ContainsFunc(slices.Collect(n.Ancestors()), func(a *html.Node) bool { return a.DataAtom == atom.A }) {
		replace(n, template.HTML("<span"+attributes+">")+label+"</span>")
	} else {
		replace(n, template.HTML("<a"+attributes+` rel="nofollow" href="`+html.EscapeString(source)+`">`)+label+"</a>")
	}
}

// adjustSource keeps those of a picture's other versions, such as the one for a dark page, that may be loaded.
func (r request) adjustSource(n *html.Node) {
	var kept []string
	for version := range strings.SplitSeq(attribute(n, "srcset"), ",") {
		// An address, and perhaps a density.
		if words := strings.Fields(version); len(words) > 0 && r.imageAt(words[0]) != "" {
			words[0] = r.imageAt(words[0])
			kept = append(kept, strings.Join(words, " "))
		}
	}
	if setAttribute(n, "srcset", strings.Join(kept, ", ")); len(kept) == 0 {
		n.Parent.RemoveChild(n)
	}
}
