package markup

import (
	"html"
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

func TestHighlighting(t *testing.T) {
	brief := strings.NewReplacer(`<span class="t`, "[", `">`, " ", "</span>", "]", "&#34;", `"`, "&#39;", "'")
	for _, c := range []struct{ file, code, want string }{
		{"a.go", `return f("a\"//", 12) // c`, `[k return] [f f]([s "a\"//"], [v 12]) [c // c]`},
		{"a.go", "x /* a\nif */ if `\nif`", "x [c /* a]\n[c if */] [k if] [s `]\n[s if`]"},
		{"A.PY", "x.pass # it's", "x.pass [c # it's]"},
		{"a.yml", "- on-push: it's a#b # c", "- [f on-push]: it's a#b [c # c]"},
		{"a.rs", `fn f<'a>('"', x)`, `[k fn] f&lt;'a&gt;([s '"'], x)`},
		{"a.json", `{"a": "b"}`, `{[f "a"]: [s "b"]}`},
		{"unknown", "if 1", "if 1"},
	} {
		if got := brief.Replace(string(Block(c.file, c.code))); got != c.want+"\n" {
			t.Errorf("%s: got %q, want %q", c.file, got, c.want)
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
	for _, row := range Diff("a.go", []api.Hunk{{Lines: []api.DiffLine{{Old: 1, Text: before}, {New: 1, Text: after}}}}, layout) {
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
		scanner := syntax.For(file)
		_, changed := changedWords(before, after)
		w.code(&scanner, after, changed)
		text := ourTags.ReplaceAllString(w.String(), "")
		if strings.Contains(string(Text(after)), spelledOut) {
			text = strings.ReplaceAll(text, spelledOut, "")
		} else if html.UnescapeString(text) != after && !strings.ContainsAny(after, "\ufe0f\u200d") {
			t.Errorf("%q shows as %q", after, w.String())
		}
		if strings.ContainsAny(strings.ReplaceAll(text, spelledOut, ""), `<>"`) {
			t.Errorf("%q is not escaped: %q", after, w.String())
		}
	})
}

func TestAFilesLongLineIsCutBetweenCharacters(t *testing.T) {
	scanner := syntax.For("long.txt")
	rows := string(Rows(&scanner, []string{strings.Repeat("€", 1<<20)}, 1))
	if len(rows) > 2*maxShown || !strings.Contains(rows, "€"+spelledOut+"3.0 MiB more on this line") {
		t.Errorf("%d bytes end in %s", len(rows), rows[len(rows)-100:])
	}
}
