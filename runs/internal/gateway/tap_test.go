package gateway

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

// dialects give the event that carries some words, and the one that ends them.
var dialects = map[string]struct{ words, end string }{
	"responses": {`{"type":"response.output_text.delta","delta":%q}`, `{"type":"response.output_item.done"}`},
	"chat":      {`{"choices":[{"index":0,"delta":{"content":%q},"finish_reason":null}]}`, `{"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}`},
	"messages":  {`{"type":"content_block_delta","delta":{"type":"text_delta","text":%q}}`, `{"type":"content_block_stop"}`},
}

func TestADraftHasTheWordsOfEachAPIAndNeverTheKey(t *testing.T) {
	for name, dialect := range dialects {
		var stream string
		for _, words := range []string{"It", " is ", realKey[:5], realKey[5:12], realKey[12:], " now"} {
			stream += "event: any\r\ndata: " + fmt.Sprintf(dialect.words, words) + "\r\n\r\n"
		}
		stream += "data: " + dialect.end + "\n\ndata: " + dialect.end + "\n\ndata: [DONE]\n\n"
		g := New(Config{})
		tap := g.drafts.tap(&request{})
		for i := range len(stream) {
			tap.feed([]byte{stream[i]}, realKey)
			if draft, _ := g.Draft(); strings.Contains(draft.Text, realKey[:2]) {
				t.Fatalf("%s: the draft is %q", name, draft.Text)
			}
		}
		if draft, _ := g.Draft(); draft.Text != "It is "+hidden+" now\n\n" {
			t.Errorf("%s: the draft is %q", name, draft.Text)
		}
	}
}

func TestACallOnTheSideLeavesTheDraftAlone(t *testing.T) {
	replies := make(chan string, 3)
	f := serve(t, OpenAI, func(w http.ResponseWriter, _ *http.Request) {
		flush(w, "data: "+fmt.Sprintf(dialects["chat"].words, <-replies)+"\n\ndata: [DONE]\n\n")
	})
	for _, c := range []struct{ tools, reply, want string }{{"[]", "plain", "plain"}, {`[{"type":"function"}]`, "main", "main"}, {"null", "a title", "main"}} {
		before, changed := f.Draft()
		replies <- c.reply
		f.post(chat, `{"stream":true,"tools":`+c.tools+`}`)
		if before.Text != c.want {
			<-changed
		}
		if draft, _ := f.Draft(); draft.Text != c.want {
			t.Errorf("after %q the draft is %q", c.reply, draft.Text)
		}
	}
}

func FuzzTap(f *testing.F) {
	for _, dialect := range dialects {
		f.Add("data: "+fmt.Sprintf(dialect.words, realKey)+"\n\ndata: "+dialect.end+"\n\n", 9)
	}
	f.Fuzz(func(t *testing.T, stream string, cut int) {
		g := New(Config{})
		tap, at := g.drafts.tap(&request{}), min(max(cut, 0), len(stream))
		tap.feed([]byte(stream[:at]), realKey)
		tap.feed([]byte(stream[at:]), realKey)
		if draft, _ := g.Draft(); strings.Contains(draft.Text, realKey) || len(draft.Text) > maxDraft {
			t.Errorf("the draft is %q", draft.Text)
		}
	})
}
