package egress

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/bailey-forge/bailey/internal/scrub"
)

func TestTheValueIsMaskedInAWebSocket(t *testing.T) {
	m := newMock(t, signedBy(public), func(w http.ResponseWriter, r *http.Request) {
		sent := r.Header.Get(Authorization)
		w.Header().Set("Echo", sent)
		conn := must(websocket.Accept(w, r, &websocket.AcceptOptions{CompressionMode: websocket.CompressionContextTakeover, CompressionThreshold: 1}))
		defer conn.CloseNow() //nolint:errcheck // the client says what it has missed
		_, asked, _ := conn.Read(r.Context())
		message := must(conn.Writer(r.Context(), websocket.MessageText))
		for _, part := range []string{string(asked), fmt.Sprint(sent == "Bearer "+value), sent[:15], sent[15:]} { // each is a frame
			_, _ = io.WriteString(message, part)
		}
		message.Close()
		conn.Close(websocket.StatusGoingAway, sent)
	})
	conn, reply, err := websocket.Dial(t.Context(), m.URL, &websocket.DialOptions{HTTPClient: newUser(t, true, Authorization, m).client, //nolint:bodyclose // the library does
		HTTPHeader: http.Header{Authorization: {"Bearer " + placeholder}}, CompressionMode: websocket.CompressionContextTakeover})
	if err != nil {
		t.Fatal(err)
	}
	question, masked := strings.Repeat("?", 300), "Bearer "+strings.Repeat("*", len(value))
	if err := conn.Write(t.Context(), websocket.MessageText, []byte(question)); err != nil {
		t.Fatal(err)
	}
	_, answer, _ := conn.Read(t.Context())
	_, _, closed := conn.Read(t.Context())
	if string(answer) != question+"true"+masked || reply.Header.Get("Echo") != masked || !strings.Contains(fmt.Sprint(closed), masked) {
		t.Errorf("the client got %v, %q and %v", reply.Header, answer, closed)
	}
}

func TestAnOpenWebSocketEndsWithItsSecret(t *testing.T) {
	for _, hostSpeaks := range []bool{false, true} {
		withdrawn, heard := make(chan struct{}), make(chan string, 1)
		m := newMock(t, signedBy(public), func(w http.ResponseWriter, r *http.Request) {
			conn := must(websocket.Accept(w, r, nil))
			defer conn.CloseNow() //nolint:errcheck // the proxy has hung up
			if <-withdrawn; hostSpeaks {
				_ = conn.Write(r.Context(), websocket.MessageText, []byte("news"))
				heard <- ""
				return
			}
			_, message, _ := conn.Read(r.Context())
			heard <- string(message)
		})
		u := newUser(t, true, Authorization, m)
		conn, _, err := websocket.Dial(t.Context(), m.URL, &websocket.DialOptions{HTTPClient: u.client, //nolint:bodyclose // the library does
			HTTPHeader: http.Header{Authorization: {"Bearer " + placeholder}}})
		u.withdrawn.Store(true)
		if close(withdrawn); err != nil {
			t.Fatal(err)
		}
		if !hostSpeaks {
			_ = conn.Write(t.Context(), websocket.MessageText, []byte("order"))
		}
		_, message, _ := conn.Read(t.Context())
		_ = conn.CloseNow()
		if passed := string(message) + <-heard; passed != "" {
			t.Errorf("%q got through", passed)
		}
	}
}

// FuzzMaskedSocket checks that frames come out as long as they went in, or not at all, and never with the value.
func FuzzMaskedSocket(f *testing.F) {
	text := fmt.Sprintf("%c%s", len(value), value)
	for _, seed := range []string{"\x81" + text, "\x01" + text + "\x89" + text + "\x80\x00", "\xc1" + text, "\x82\x7f\xff\xff\xff\xff\xff\xff\xff\xff", "\x82\x7e\x00" + text} {
		f.Add([]byte(seed))
	}
	values := scrub.New(value)
	f.Fuzz(func(t *testing.T, sent []byte) {
		got, _ := io.ReadAll(&maskedSocket{in: bufio.NewReader(bytes.NewReader(sent)), values: values, stand: credentials{}.stand})
		for in := bytes.NewReader(got); in.Len() > 0; {
			if f, err := readFrame(in, maxMessage); err != nil || len(got) > len(sent) || bytes.Contains(f.payload, []byte(value)) {
				t.Fatalf("%q became %q: %v", sent, got, err)
			}
		}
	})
}
