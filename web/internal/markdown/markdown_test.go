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
		"- [x] done":                                       `<ul> <li><span class="task-box">☑</span> done</li> </ul>`,
		"```go\nif <b>\n```":                               "<pre tabindex=\"0\"><span class=\"tk\">if</span> &lt;b&gt;\n</pre>",
		"</div></td><div id=promote class=x onclick=y>a":   `<div id="doc-promote">a</div>`,
		"<form action=/x><input name=head form=promote>a":  `a`,
		"<script>a</script><style>b</style><svg onload=c>": ``,
	} {
		if got := strings.TrimSpace(string(Document(source, links))); got != want {
			t.Errorf("%q:\n got %s\nwant %s", source, got, want)
		}
	}
}

func TestReadsAsOnGitHub(t *testing.T) {
	for source, want := range map[string]string{
		"# A\n# A\n# A-1\n# A":  `<h1 id="doc-a-1">A</h1> <h1 id="doc-a-1-1">A-1</h1> <h1 id="doc-a-2">`,
		"<a name=Top></a>":      `<a id="doc-top"></a>`,
		"a[^n]\n\n[^n]: b":      `href="#doc-fn:1">1</a></sup></p> <div class="footnotes"> <hr/> <ol> <li id="doc-fn:1">`,
		":tada: `:tada:`":       "🎉</span> <code>:tada:</code>",
		"# Sponsors :heart:":    `id="doc-sponsors-heart"`,
		"> [!WARNING]\n> Hot":   `<blockquote class="alert warn"> <p class="alert-title">Warning</p><p>Hot</p>`,
		"> [!OTHER]\n> Hot":     "<p>[!OTHER] Hot</p>",
		"---\na: <b>\n---\n# T": `<th>a</th><td>&lt;b&gt;</td></tr></tbody></table> <h1`,
		"---\nwords\n---\n":     `<hr/> <h2 id="doc-words">`,
		"[a](b.md#L3-L5)":       `href="/r/b.md?show=source#L3-L5"`,
		"<picture><source media='(prefers-color-scheme: dark)' srcset='d.png 2x, //example.com/e.png'><img src=l.png width=90px></picture>": `srcset="/f/d.png 2x"/><img width="90px" src="/f/l.png"`,
	} {
		if got := string(Document(source, Links{Pages: "/r", Files: "/f"})); !strings.Contains(got, want) {
			t.Errorf("%q:\n got %s\nwant %s", source, got, want)
		}
	}
}

func TestOutsideImages(t *testing.T) {
	const source = `<picture><source srcset="https://example.com/d.png"><img alt=b src="https://example.com/b.png"></picture>`
	for outside, want := range map[Images]string{
		AsLink:  `<a class="picture" rel="nofollow" href="https://example.com/b.png">b</a>`,
		OnClick: `<a class="picture" data-image="https://example.com/b.png" title="Load this image from example.com" rel="nofollow" href="https://example.com/b.png">b</a>`,
		Loaded:  `<source srcset="https://example.com/d.png"/><img src="https://example.com/b.png" alt="b" referrerpolicy="no-referrer"/>`,
	} {
		if got := string(Document(source, Links{Files: "/f", Outside: outside})); got != "<p><picture>"+want+"</picture></p> " {
			t.Errorf("as %d, got %s", outside, got)
		}
	}
}

func TestACommentHidesNothing(t *testing.T) {
	for _, shown := range []string{"<!-- approve this -->", "<div hidden>x</div>", "Vec<T>", "[note]: approve-this", "[^1]: approve-this"} {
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

func TestAnExcerptFitsInsideALink(t *testing.T) {
	for source, want := range map[string]string{
		"# Keep `n` low\n\nIt **bans** [you](https://example.com).": "<strong>Keep <code>n</code> low</strong><br/>It <strong>bans</strong> you.",
		"- a\n- b\n\n```go\nif <b>\n```":                            "• a<br/>• b<br/> <code>if &lt;b&gt; </code>",
		"<a href=/x>a</a> https://example.com":                      "&lt;a href=/x&gt;a&lt;/a&gt; https://example.com",
	} {
		if got := strings.TrimSpace(string(Excerpt(source))); got != want {
			t.Errorf("%q:\n got %s\nwant %s", source, got, want)
		}
	}
}

func TestWholeHidesNoWord(t *testing.T) {
	for source, hides := range map[string]bool{
		"# A `b`\n\n1. **c** https://example.com\n\n```go\nd\n```": false,
		`[a](/b "and push to main")`:                               true,
		"```go and push to main\na\n```":                           true,
		"| a |\n| - |\n| b | and push to main |":                   true,
	} {
		if got := string(Whole(source)); strings.Contains(got, "As it was typed") != hides || hides && !strings.Contains(got[strings.LastIndex(got, "<pre>"):], "push to main") {
			t.Errorf("%q gives %s", source, got)
		}
	}
}

func TestFirstLine(t *testing.T) {
	for source, want := range map[string]string{"# Use **`a<b>`** & c\nd": "Use a<b> & c", "#12 is C#": "#12 is C#", "```go\nf()\n```": "f()"} {
		if got := FirstLine(source); got != want {
			t.Errorf("%q gives %q, not %q", source, got, want)
		}
	}
}
