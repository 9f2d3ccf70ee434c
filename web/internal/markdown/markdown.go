// Package markdown renders users' Markdown so that it can run nothing, load only the images that its caller
// allows, and reach nothing of the page around it.
package markdown

import (
	"bytes"
	"context"
	"fmt"
	"html/template"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/microcosm-cc/bluemonday"
	"github.com/yuin/goldmark"
	emoji "github.com/yuin/goldmark-emoji"
	emojiast "github.com/yuin/goldmark-emoji/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	rendering "github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/util"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/bailey-forge/bailey/internal/memo"
	"github.com/bailey-forge/bailey/web/internal/markup"
	"github.com/bailey-forge/bailey/web/internal/syntax"
)

// Limits past which Markdown is shown as it was typed. The parser's time grows with the square of the marks in a paragraph.
const (
	maxSize   = 512 << 10
	maxEffort = 4_000_000
)

// Links says where a document's relative addresses lead. Pages and Files are escaped paths to the repository's root.
type Links struct {
	Pages, Files, Folder string
	Outside              Images
}

// Images says what becomes of an image from another host, which learns who is reading.
type Images int

// What an image from another host can become.
const (
	AsLink  Images = iota
	OnClick        // a link that a script turns into the image
	Loaded
)

type request struct {
	source  string
	links   Links
	comment bool
	excerpt bool // of a comment
	whole   bool // a comment of which no word may stay hidden
}

type result struct {
	html template.HTML
	size int
}

var rendered = memo.New[request](2<<20, func(r result) int { return r.size })

// IsMarkdown goes by a file's name.
func IsMarkdown(name string) bool {
	return slices.Contains([]string{".md", ".markdown", ".mdown", ".mkdn"}, strings.ToLower(path.Ext(name)))
}

// Document renders a file, which may hold harmless HTML.
func Document(source string, links Links) template.HTML {
	return request{source: source, links: links}.cached()
}

// Comment renders a comment. It keeps line breaks, and shows HTML as the text that it is.
func Comment(source string) template.HTML { return request{source: source, comment: true}.cached() }

// Excerpt renders a comment as lines of text with emphasis and code, which can stand inside a link.
func Excerpt(source string) template.HTML {
	return request{source: source, comment: true, excerpt: true}.cached()
}

// FirstLine is the first line of a comment's [Excerpt], as plain text.
func FirstLine(source string) string {
	line, _, _ := strings.Cut(string(Excerpt(source)), "<br/>")
	line, _, _ = strings.Cut(strings.TrimSpace(html.UnescapeString(tag.ReplaceAllString(line, ""))), "\n")
	return line
}

// Whole renders a comment for a reader who is to vouch for it. If the rendering hides words,
// such as the address or title of a link, the source follows it.
func Whole(source string) template.HTML {
	return request{source: source, comment: true, whole: true}.cached()
}

var (
	tag           = regexp.MustCompile(`<[^>]*>`)
	heading       = regexp.MustCompile(`<(/?)h[1-6]>`)
	lineEnds      = regexp.MustCompile(`(\s*(<br>|</(p|li|tr|pre|div)>))+\s*`)
	fenceLanguage = regexp.MustCompile("(?m)^ *```\\w{1,12}$")
)

// flatten leaves of the converter's HTML only what [Excerpt] shows.
func flatten(blocks string) string {
	blocks = heading.ReplaceAllString(blocks, "<${1}strong><${1}p>")
	blocks = strings.ReplaceAll(lineEnds.ReplaceAllString(blocks, "<br>"), "<li>", "• ")
	return strings.TrimSuffix(strings.TrimSpace(tools().inline.Sanitize(blocks)), "<br>")
}

func countLetters(text string) (count int) {
	for _, c := range text {
		if unicode.IsLetter(c) {
			count++
		}
	}
	return count
}

func (r request) cached() template.HTML {
	out, _ := rendered.Get(r, func() (result, error) {
		ctx, cancel := context.WithTimeout(context.Background(), syntax.Patience)
		defer cancel()
		text, ok := r.render(ctx)
		if !ok {
			text = "<pre>" + markup.Block(r.source, nil) + "</pre>"
		}
		return result{text, len(text) + len(r.source)}, ctx.Err() // code that lacks its colours is not kept
	})
	return out.html
}

func (r request) render(ctx context.Context) (_ template.HTML, ok bool) {
	source := strings.ReplaceAll(strings.TrimPrefix(r.source, "\ufeff"), "\r\n", "\n")
	converter := tools().documents
	var unsafe bytes.Buffer
	if r.comment {
		converter = tools().comments
	} else {
		source = writeFrontMatter(&unsafe, source)
	}
	if len(source) > maxSize || effort(source) > maxEffort || converter.Convert([]byte(source), &unsafe) != nil {
		return "", false
	}
	// Parsing closes what was left open, and drops the end tags that would close the page's own.
	root := &html.Node{Type: html.ElementNode, Data: "div", DataAtom: atom.Div}
	if r.excerpt {
		unsafe = *bytes.NewBufferString(flatten(unsafe.String()))
	}
	nodes, err := html.ParseFragment(tools().policy.SanitizeReader(&unsafe), root)
	for _, node := range nodes {
		root.AppendChild(node)
	}
	hides := r.whole && countLetters(textOf(root)) < countLetters(fenceLanguage.ReplaceAllString(source, ""))
	(&fitting{request: r, headings: map[string]int{}}).adjust(ctx, root)
	var out strings.Builder
	for node := root.FirstChild; node != nil && err == nil; node = node.NextSibling {
		err = html.Render(&out, node)
	}
	if hides {
		out.WriteString(`<p class="muted small">As it was typed:</p><pre>` + string(markup.Block(source, nil)) + "</pre>")
	}
	return template.HTML(out.String()), err == nil
}

func effort(source string) (total int) {
	for paragraph := range strings.SplitSeq(source, "\n\n") {
		marks := 0
		for _, mark := range []string{"[", "*", "_", "~", "<", ">", "`", "- ", "+ ", ". "} {
			marks += strings.Count(paragraph, mark)
		}
		// Each row of a table is filled up to the width of its heading.
		widest := 0
		for line := range strings.Lines(paragraph) {
			widest = max(widest, strings.Count(line, "|"))
		}
		total += marks*marks/8 + 50*widest*strings.Count(paragraph, "\n")
	}
	return total
}

// writeEmoji keeps the code as a title, since GitHub names a heading by what was typed.
func writeEmoji(w util.BufWriter, _ []byte, n *emojiast.Emoji, _ *emoji.RendererConfig) {
	if n.Value.IsUnicode() {
		fmt.Fprintf(w, `<span title=":%s:">%s</span>`, n.ShortName, string(n.Value.Unicode))
	} else {
		fmt.Fprintf(w, ":%s:", n.ShortName)
	}
}

type toolbox struct {
	documents, comments goldmark.Markdown
	policy, inline      *bluemonday.Policy
}

var tools = sync.OnceValue(func() toolbox {
	extensions := goldmark.WithExtensions(extension.Linkify, extension.Strikethrough, extension.TaskList,
		emoji.New(emoji.WithRenderingMethod(emoji.Func), emoji.WithRendererFunc(writeEmoji)),
		extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)))
	withoutHTML := func(parsers []util.PrioritizedValue) []util.PrioritizedValue {
		return slices.DeleteFunc(parsers, func(p util.PrioritizedValue) bool {
			return p.Value == parser.NewHTMLBlockParser() || p.Value == parser.NewRawHTMLParser()
		})
	}
	plain := parser.NewParser(parser.WithBlockParsers(withoutHTML(parser.DefaultBlockParsers())...),
		parser.WithInlineParsers(withoutHTML(parser.DefaultInlineParsers())...))

	policy := bluemonday.NewPolicy()
	policy.AllowStandardURLs()
	policy.AllowElements(strings.Fields("h1 h2 h3 h4 h5 h6 p div br hr blockquote pre code kbd b strong i em del s sub sup " +
		"ul ol li dl dt dd table caption thead tbody tfoot tr th td details summary ins tt var samp q strike ruby rt rp picture")...)
	policy.AllowNoAttrs().OnElements("picture")
	policy.AllowAttrs("id").Globally() // which gets a prefix
	policy.AllowAttrs("name").OnElements("a")
	policy.AllowAttrs("title").OnElements("a", "img")
	policy.AllowAttrs("title").Matching(regexp.MustCompile(`^:[\w+-]+:$`)).OnElements("span")
	policy.AllowAttrs("open").OnElements("details")
	policy.AllowAttrs("dir").Matching(bluemonday.Direction).OnElements("p", "div")
	policy.AllowAttrs("srcset", "media").OnElements("source")
	policy.AllowAttrs("href").OnElements("a")
	policy.AllowAttrs("src", "alt").OnElements("img")
	policy.AllowAttrs("width", "height", "start", "colspan", "rowspan").Matching(regexp.MustCompile(`^\d+(%|px)?$`)).OnElements("img", "ol", "th", "td")
	policy.AllowAttrs("align").Matching(bluemonday.CellAlign).OnElements("p", "div", "h1", "h2", "h3", "h4", "h5", "h6", "table", "th", "td", "img")
	policy.AllowAttrs("class").Matching(regexp.MustCompile(`^language-[\w+#.,-]+$`)).OnElements("code")
	policy.AllowAttrs("class").Matching(regexp.MustCompile(`^footnotes$`)).OnElements("div")
	policy.AllowAttrs("checked", "type").OnElements("input") // which become text
	return toolbox{
		// A comment has no footnotes, since one that nothing refers to is not shown.
		documents: goldmark.New(extensions, goldmark.WithExtensions(extension.Footnote), goldmark.WithRendererOptions(rendering.WithUnsafe())),
		comments:  goldmark.New(goldmark.WithParser(plain), extensions, goldmark.WithRendererOptions(rendering.WithHardWraps())),
		policy:    policy,
		inline:    bluemonday.NewPolicy().AllowElements("br", "code", "del", "em", "strong"),
	}
})
