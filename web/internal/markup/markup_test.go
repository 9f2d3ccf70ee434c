package markup

import (
	"context"
	"html"
	"math"
	"regexp"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/web/internal/syntax"
)

var (
	ourTags    = regexp.MustCompile(`<span class="t[a-z]">|</span>|</?mark>`)
	spelledOut = `<span class="hidden-char">`
)

func colours(t *testing.T, file, code string) syntax.Colours {
	return syntax.Highlight(t.Context(), syntax.OfFile(file, code), code, math.MaxInt)
}

func TestHighlighting(t *testing.T) {
	brief := strings.NewReplacer(`<span class="t`, "[", `">`, " ", "</span>", "]", "&#34;", `"`, "&#39;", "'", "&lt;", "<", "&gt;", ">")
	for _, c := range []struct{ file, code, want string }{
		{"a.go", `return f("a\"//", 12) // c`, `[k return] [f f]([s "a\"//"], [v 12]) [c // c]`},
		{"a.go", "x /* a\r\nif */ if", "x [c /* a]\n[c if */] [k if]"},
		{"a.sh", `n=${#files[@]}; rm -rf "$dir" # c`, `; rm -rf [s "]$dir[s "] [c # c]`},
		{"run", "#!/usr/bin/env bash\nif", "[k if]"},
		{"a.js", "x = /[/*]/; return", "x = [s /[/*]/]; [k return]"},
		{"a.py", `f"{a['#']}" if b else c`, "[k if] b [k else] c"},
		{"a.tsx", "const a = <p className=\"b\">it's</p>;\nreturn 1", "\n[k return] [v 1]"},
		{"a.rs", `fn f<'a>(x: &'a str) -> char { '"' } // c`, `{ [s '"'] } [c // c]`},
		{"a.yml", "a: it's a#b\nc: 1 # d", "[f c]: [v 1] [c # d]"},
		{"a.html", "<p>it's</p><script>if (a) {}</script>", "it's</[f p]><[f script]>[k if]"},
		{"a.go", "\"\xff\" + 1", " + [v 1]"},
		{"unknown", "if 1", "if 1"},
	} {
		if got := brief.Replace(string(Block(c.code, colours(t, c.file, c.code)))); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, without %q", c.file, got, c.want)
		}
	}
}

func TestAPageThatCannotWaitGetsNoColours(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if got := syntax.Highlight(ended, syntax.Named("go"), "package late", 1); got != nil {
		t.Errorf("got %v", got)
	}
}

func TestJoinersInProse(t *testing.T) {
	for _, plain := range []string{"می\u200cخواهم", "क्\u200dष", "👩🏽\u200d💻", "❤\ufe0f\u200d🔥", "1\ufe0f\u20e3", "ℹ\ufe0f", "a\u00a0b"} {
		if got := Prose(plain); string(got) != plain || ProseBlock(plain) != got+"\n" {
			t.Errorf("%q shows as %q", plain, got)
		}
	}
	for _, hidden := range []string{"a\u200d\u200cb", "a \u200db", "a\u200bb", "a\u202eb", "🔥\u200d\u200d🔥"} {
		if got := Prose(hidden); !strings.Contains(string(got), spelledOut) || ProseBlock(hidden) != got+"\n" {
			t.Errorf("%q shows as %q", hidden, got)
		}
	}
}

func TestWhatCannotBeSeenIsSpelledOut(t *testing.T) {
	for _, hidden := range []string{"\u202e", "\u2066", "\u200b", "\u200d", "\ufeff", "\u00a0", "\u3164", "\U000e0041", "\U000e0100", "\x00", "\x1b", "\r", "\xff", "✔\ufe0f\ufe0f"} {
		if got := string(Text("a" + hidden + "b")); strings.Count(got, spelledOut) != 1 {
			t.Errorf("%q shows as %q", hidden, got)
		}
	}
	if plain := "é 漢字 שלום\t✔\ufe0f \ufffd"; string(Text(plain)) != plain {
		t.Errorf("%q shows as %q", plain, Text(plain))
	}
}

func replaced(before, after string, layout Layout) (rows string) {
	for _, row := range Diff([]api.Hunk{{Lines: []api.DiffLine{{Old: 1, Text: before}, {New: 1, Text: after}}}}, layout, nil, nil) {
		rows += string(row.HTML)
	}
	return rows
}

func TestMarksWhatChangedInALine(t *testing.T) {
	marked := regexp.MustCompile(`<mark>(.*?)</mark>`)
	for _, c := range []struct{ before, after, want string }{
		{"total := price * count", "total := price * amount", "count|amount"},
		{"\t\t\t\tnothing alike", "\t\t\t\tat_all(here)", ""},
		{"the same\r", "the same", spelledOut + "U+000D</span>"},
		{"one of two\r", "one of ten\r", "two|ten"},
	} {
		var got []string
		for _, m := range marked.FindAllStringSubmatch(replaced(c.before, c.after, Layout{}), -1) {
			got = append(got, m[1])
		}
		if strings.Join(got, "|") != c.want {
			t.Errorf("%q to %q marks %q", c.before, c.after, got)
		}
	}
}

// Whatever the language makes of a line, a reader gets exactly its text, and a browser no tag of its author's.
func FuzzLinesStayText(f *testing.F) {
	f.Add("a.html", `<a href="x" onclick='y'>&amp;`, `<a href="z" onclick='y'>\é`)
	f.Add("a.go", `x := "</td>" + '\`, `x := "<b>" /* y`)
	f.Fuzz(func(t *testing.T, file, before, after string) {
		var w writer
		_, changed := changedWords(before, after)
		w.code(colours(t, file, after).Line(1), after, changed)
		text := ourTags.ReplaceAllString(w.String(), "")
		if strings.Contains(string(Text(after)), spelledOut) {
			text = strings.ReplaceAll(text, spelledOut, "")
		} else if html.UnescapeString(text) != after && !strings.ContainsAny(after, "\ufe0e\ufe0f\u200d") {
			t.Errorf("%q shows as %q", after, w.String())
		}
		if strings.ContainsAny(strings.ReplaceAll(text, spelledOut, ""), `<>"`) {
			t.Errorf("%q is not escaped: %q", after, w.String())
		}
	})
}

func TestAFilesLongLineIsCutBetweenCharacters(t *testing.T) {
	rows := string(Rows(nil, []string{strings.Repeat("€", 1<<20)}, 1))
	if len(rows) > 2*maxShown || !strings.Contains(rows, "€"+spelledOut+"3.0 MiB more on this line") {
		t.Errorf("%d bytes end in %s", len(rows), rows[len(rows)-100:])
	}
}
