package relay

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/internal/proof"
)

func TestMain(m *testing.M) { proof.Main(m) }

// connect returns a connection to a relay, behind which is a server that begins its answer and then echoes the body.
func connect(t *testing.T, interim bool) net.Conn {
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if interim {
			w.WriteHeader(http.StatusEarlyHints)
		}
		control := http.NewResponseController(w)
		_, _ = control.EnableFullDuplex(), control.Flush()
		_, _ = io.Copy(w, r.Body)
	}))
	t.Cleanup(echo.Close)
	target, _ := url.Parse(echo.URL)
	relay := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		Through(httputil.ReverseProxy{
			Transport: echo.Client().Transport, Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) },
			ModifyResponse: func(*http.Response) error { return nil },
		}, w, r)
	}))
	t.Cleanup(relay.Close)
	conn, err := net.Dial("tcp", relay.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	return conn
}

func TestAnAnswerThatBeginsLeavesTheRequestAlone(t *testing.T) {
	for _, interim := range []bool{false, true} {
		conn := connect(t, interim)
		fmt.Fprint(conn, "POST / HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\n3\r\none\r\n")
		answers := bufio.NewReader(conn)
		answer, err := http.ReadResponse(answers, nil)
		if err == nil && interim {
			answer.Body.Close()
			answer, err = http.ReadResponse(answers, nil)
		}
		if err != nil {
			t.Fatal(err)
		}
		defer answer.Body.Close()
		if !answer.Close {
			t.Errorf("interim %t: the rest of a request could pass for the next one", interim)
		}
		fmt.Fprint(conn, "3\r\ntwo\r\n0\r\n\r\n")
		if body, err := io.ReadAll(answer.Body); string(body) != "onetwo" || err != nil {
			t.Errorf("interim %t: %q, %v", interim, body, err)
		}
	}
}

func TestARequestWithoutABodyKeepsItsConnection(t *testing.T) {
	conn := connect(t, false)
	fmt.Fprint(conn, "GET / HTTP/1.1\r\nHost: x\r\n\r\n")
	answer, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer answer.Body.Close()
	if answer.Close {
		t.Error("the connection is closed")
	}
}
