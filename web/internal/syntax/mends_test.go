package syntax

import (
	"math"
	"strings"
	"testing"
)

// In each text, «this» is a comment and ‹this› a string. Nothing else is either.
func TestOnlyCommentsAndStringsLookLikeThem(t *testing.T) {
	for file, texts := range map[string][]string{
		"a.tsx": {
			"const a = <p>See http://example.com {run()}</p>; «// why»",
			"f(() => <p>Don't /* hide</p>, ‹'*/'›)",
			"return (\n<A<B> c=‹\"d\"› {...{e}} «/* f */»>\n{«/* g */»}{h ? <i>//</i> : <>it's</>}\n</A>\n); «// i»",
			"const f = <T,>(a: T) => ‹'b'›, g = <T>(a: T) => ‹'b'›, h = useState<string>(‹'c'›) «// d»",
			"a = <b>{c! / d}//</b> «// e»",
		},
		"a.jsx": {"x = <a href=‹\"//b\"›>//c</a> «// d»"},
		"a.js":  {"x = ‹/[/*]/›; run() «/* a */»", "x = () => ‹/'/s›; run(‹'//'›)", "for (;i++<n;) run(‹'a'›) «// b»", "x = <p>//</p>"},
		"a.ts":  {"if (a<b) run(‹'//>'›) «// c»", "x = <T>y «// z»", "x = ‹`›${{a: 1}.a + ‹`//`›}‹`›; run()"},
		"a.sh": {
			"n=${#files[@]}; rm -rf $dir «# why»", "a=#b; rm c", "echo ${a}#b $(c)#d ‹\\ ›#e; rm f",
			"cat ‹<<\"END\"›; rm a\n‹# no END yet›\n‹END›\nrm b «# c»", "echo $((1<<n)); rm n",
		},
		"a.py":   {"a = ‹'#'› + b // c «# d»", "a = ‹r'\\''›; run() «# b»"},
		"a.rs":   {"«/// a»\nfn b<'c>(d: &'c str) { e(‹'\"'›, ‹r#\"//\"#›) } «/* f /* g */ h */»", "#[a(\n«// it\"s»\n)]\nfn b() {}"},
		"a.yaml": {"run: curl //a; rm b «# c # d»", "- //a", "- ‹'a: b'›\n- c «# d»", "a: ‹'b\\'›\nc: ‹'d'›", "a: |\n\n‹  b›\n\n‹  # c›\nd: e#f"},
		"a.html": {"<p>http://a it's</p>«<!-- b -->»<script>c = ‹/[/*]/s›; run()</script>"},
	} {
		for _, want := range texts {
			text := strings.NewReplacer("«", "", "»", "", "‹", "", "›", "").Replace(want)
			colours, lines := Highlight(t.Context(), OfFile(file, text), text, math.MaxInt), strings.Split(text, "\n")
			for n := range lines {
				tokens := colours.Line(n + 1)
				for i := range tokens {
					token := tokens[len(tokens)-1-i]
					if marks, ok := map[Class][2]string{Comment: {"«", "»"}, String: {"‹", "›"}}[token.Class]; ok {
						lines[n] = lines[n][:token.Start] + marks[0] + lines[n][token.Start:token.End] + marks[1] + lines[n][token.End:]
					}
				}
			}
			if got := strings.Join(lines, "\n"); got != want {
				t.Errorf("in %s:\n got %q\nwant %q", file, got, want)
			}
		}
	}
}
