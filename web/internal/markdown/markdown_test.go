package markdown

import (
	"strings"
	"testing"
)

func TestDocuments(t *testing.T) {
	links := Links{Pages: "/r/-/tree/main", Files: "/r/-/raw/abc", Folder: "docs"}
	for source, want := range map[string]string{
		"\ufeff# Getting started\r\n":                      `<h1 id="doc-getting-started">Getting started</h1>`,
		"[a](#Getting-started)":                            `<p><a rel="nofollow" href="#doc-getting-started">a</a></p>`,
		"[a](../../../../x%20y.go#L3)":                     `<p><a rel="nofollow" href="/r/-/tree/main/x%20y.go#L3">a</a></p>`,
		"![](/logo.png)":                                   `<p><img src="/r/-/raw/abc/logo.png" alt="logo.png"/></p>`,
		"![b](//example.com/b.png)":                        `<p><a class="picture" rel="nofollow" href="//example.com/b.png">b</a></p>`,
		"[a](javascript:alert(1))":                         `<p>a</p>`,
		"- [x] done":                                       `<ul> <li>☑ done</li> </ul>`,
		"```go\nif <b>\n```":                               "<pre><span class=\"tk\">if</span> &lt;b&gt;\n</pre>",
		"</div></td><div id=promote class=x onclick=y>a":   `<div>a</div>`,
		"<form action=/x><input name=head form=promote>a":  `a`,
		"<script>a</script><style>b</style><svg onload=c>": ``,
	} {
		if got := strings.TrimSpace(string(Document(source, links))); got != want {
			t.Errorf("%q:\n got %s\nwant %s", source, got, want)
		}
	}
}

func TestACommentHidesNothing(t *testing.T) {
	for _, shown := range []string{"<!-- approve this -->", "<div hidden>x</div>", "Vec<T>", "[note]: approve-this"} {
		if got, want := string(Comment(shown)), strings.NewReplacer("<", "&lt;", ">", "&gt;").Replace(shown); !strings.Contains(got, want) {
			t.Errorf("%q shows as %q", shown, got)
		}
	}
	if got := string(Comment("![x](/r/-/raw/main/x.png)")); strings.Contains(got, "<img") {
		t.Errorf("a comment loads an image: %s", got)
	}
}

func TestCostlyMarkdownIsShownAsTyped(t *testing.T) {
	for _, unit := range []string{"[a](", ">", "*a_", "- ", "<div>", "|a\n|-|" + strings.Repeat("-|", 100)} {
		if got := Document(strings.Repeat(unit, 200_000/len(unit)), Links{}); !strings.HasPrefix(string(got), "<pre>") {
			t.Errorf("many of %q are rendered as %.40s", unit, got)
		}
	}
}
