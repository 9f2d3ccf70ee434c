package markdown

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"
)

func FuzzMarkdownRunsNothingAndLoadsNothingFromElsewhere(f *testing.F) {
	for _, seed := range []string{
		"# a\n[b](javascript:c) ![d](//example.com/e) ![f](g.png)", "<img src=x onerror=y><a href=' data:z'>", "</div><table><td><pre><code class=language-go>",
		"- [x] a\n\n|b|\n|:-|\n|<svg><style>|", "```html\n<script>\n```", "![](?)",
		"---\na: <b>\n---\n<picture><source srcset='a, //example.com/b'><a name=x id=y>[^1]\n\n> [!TIP]\n\n[^1]: c",
	} {
		f.Add(seed, false)
		f.Add(seed, true)
	}
	const files = "/r/-/raw/main"
	elements := strings.Fields("a img span h1 h2 h3 h4 h5 h6 p div br hr blockquote pre code kbd b strong i em del s sub sup " +
		"ul ol li dl dt dd table caption thead tbody tfoot tr th td details summary ins tt var samp q strike ruby rt rp picture source")
	f.Fuzz(func(t *testing.T, source string, comment bool) {
		out, _ := request{source: source, links: Links{Pages: "/r/-/tree/main", Files: files}, comment: comment}.render(t.Context())
		page, err := html.Parse(strings.NewReader("<main><div>" + string(out) + "<object></object></div></main>"))
		if err != nil {
			return // too deep for this parser
		}
		for n := range page.Descendants() {
			if n.Type != html.ElementNode || slices.Contains([]string{"html", "head", "body", "main"}, n.Data) {
				continue
			}
			if n.Data == "object" && n.Parent.Parent.Data != "main" || n.Data != "object" && !slices.Contains(elements, n.Data) {
				t.Fatalf("%q has <%s>, or reaches out of its place", out, n.Data)
			}
			for _, a := range n.Attr {
				var harmless bool
				switch a.Key {
				case "href":
					to, err := url.Parse(a.Val)
					harmless = err == nil && slices.Contains([]string{"", "http", "https", "mailto"}, to.Scheme)
				case "src":
					harmless = !comment && strings.HasPrefix(a.Val, files+"/")
				case "srcset":
					harmless = !slices.ContainsFunc(strings.Split(a.Val, ", "), func(s string) bool { return !strings.HasPrefix(s, files+"/") })
				case "id":
					harmless = strings.HasPrefix(a.Val, anchorPrefix)
				default:
					harmless = slices.Contains(strings.Fields("alt rel class title align width height start colspan rowspan tabindex open dir media"), a.Key)
				}
				if !harmless {
					t.Fatalf("%q has %s=%q", out, a.Key, a.Val)
				}
			}
		}
	})
}
