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

// echo begins its answer before it reads the body.
func echo(w http.ResponseWriter, r *http.Request) {
	control := http.NewResponseController(w)
	_, _ = control.EnableFullDuplex(), control.Flush()
	_, _ = io.Copy(w, r.Body)
}

// connect returns a connection to a relay that has a handler behind it.
func connect(t *testing.T, handler http.HandlerFunc) net.Conn {
	behind := httptest.NewServer(handler)
	t.Cleanup(behind.Close)
	target, _ := url.Parse(behind.URL)
	relay := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		Through(httputil.ReverseProxy{
			Transport: behind.Client().Transport, Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) },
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
	conn := connect(t, echo)
	fmt.Fprint(conn, "POST / HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\n3\r\none\r\n")
	answer, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer answer.Body.Close()
	if !answer.Close {
		t.Error("the rest of a request could pass for the next one")
	}
	fmt.Fprint(conn, "3\r\ntwo\r\n0\r\n\r\n")
	if body, err := io.ReadAll(answer.Body); string(body) != "onetwo" || err != nil {
		t.Errorf("%q, %v", body, err)
	}
}

func TestOnlyTheFinalAnswerClosesTheConnection(t *testing.T) {
	for final, handler := range map[int]http.HandlerFunc{
		http.StatusOK:         echo,
		http.StatusBadGateway: func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		conn := connect(t, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			w.WriteHeader(http.StatusContinue)
			handler(w, r)
		})
		fmt.Fprint(conn, "POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 3\r\n\r\none")
		answers := bufio.NewReader(conn)
		for _, want := range []int{http.StatusContinue, final} {
			answer, err := http.ReadResponse(answers, nil)
			if err != nil {
				t.Fatal(err)
			}
			answer.Body.Close()
			if answer.StatusCode != want || answer.Close != (want == final) {
				t.Errorf("want %d: got %d, which closes: %t", want, answer.StatusCode, answer.Close)
			}
		}
	}
}

func TestARequestWithoutABodyKeepsItsConnection(t *testing.T) {
	conn := connect(t, echo)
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
