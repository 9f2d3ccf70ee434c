package words

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestWhatIsTypedFindsWhatWasWritten(t *testing.T) {
	for _, c := range []struct {
		typed, written string
		found          string // empty if it must not be
	}{
		{"parseConfig", "x := parse_config(y)", "parse_config"},
		{"parseconfig", "ParseConfig()", "ParseConfig"},
		{"ParseConfig", "parseconfig", "parseconfig"},
		{"server", "newHTTPServer", "Server"},
		{"urls", "allowedURLs", "URLs"},
		{"os.ReadFile", "os.ReadFile(p)", "os.ReadFile"},
		{"os.ReadFile", "ioutil.ReadFile(os)", ""},
		{`"read file"`, "file, read", ""},
		{`"to be or not"`, "To be,\nor not", "To be,\nor not"},
		{"buying", "she bought it", "bought"},
		{"CAFE", "un cafe\u0301", "cafe\u0301"},
		{"strasse", "Straße", "Straße"},
		{"api", "调用ＡＰＩ接口", "ＡＰＩ"},
		{"连接", "数据库连接池", "连接"},
		{"连接池", "连接到水池", ""},
		{"データ", "ﾃﾞｰﾀベース", "ﾃﾞｰﾀ"},
		{"서버", "서버를 시작", "서버"},
		{"हिन्दी", "यह हिन्दी है", "हिन्दी"},
		{"ไทย", "ภาษาไทยง่าย", "ไทย"},
	} {
		var r Reader
		found := ""
		if s := Best(c.written, r.Find(c.written, r.Parse(c.typed).Phrases)); len(s.Marks) > 0 {
			span := r.Find(c.written, r.Parse(c.typed).Phrases)[0][0]
			found = c.written[span.Start:span.End]
		}
		if found != c.found {
			t.Errorf("%s in %q finds %q", c.typed, c.written, found)
		}
	}
}

func TestFiltersAreTakenOutOfAQuery(t *testing.T) {
	q := new(Reader).Parse(`Kind:Code the "the end" path:"my docs/" author: http://x "open`)
	var texts []string
	for _, p := range q.Phrases {
		texts = append(texts, p.Text)
	}
	if !slices.Equal(q.Kinds, []string{"code"}) || !slices.Equal(q.Paths, []string{"my docs/"}) || q.Authors != nil ||
		!slices.Equal(texts, []string{"the end", "author:", "http://x", `"open`}) {
		t.Errorf("got %+v", q)
	}
}

func TestAQuestionKeepsCommonWordsOnlyIfItHasNoOthers(t *testing.T) {
	for question, want := range map[string]string{"When did she paint the paintings?": "paint", "who is it": "who is it"} {
		if got := strings.Join(new(Reader).Keywords(question), " "); got != want {
			t.Errorf("%s gives %q", question, got)
		}
	}
}

// Any text is a query, finds itself, and gives a snippet that can be shown.
func FuzzQuery(f *testing.F) {
	for _, seed := range []string{`a_b "c d`, "kind:", "连接池 ", "\xff_A\u0301b", strings.Repeat("é long", 99), "İẞ\n\nx"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var r Reader
		q := r.Parse(text)
		found := r.Find(text, q.Phrases)
		if at := slices.IndexFunc(found, func(spans []Span) bool { return spans == nil }); at >= 0 {
			t.Errorf("%+v is not found", q.Phrases[at])
		}
		s := Best(text, found)
		if len(s.Text) > maxSnippetBytes || (utf8.ValidString(text) && !utf8.ValidString(s.Text)) || len(r.Loosen(q).Terms) > maxPhraseTerms {
			t.Errorf("the snippet is %q", s.Text)
		}
		end := 0
		for _, m := range s.Marks {
			if m.Start < end || m.End <= m.Start || m.End > len(s.Text) {
				t.Errorf("the marks of %q are %v", s.Text, s.Marks)
			}
			end = m.End
		}
	})
}
