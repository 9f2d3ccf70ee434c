package egress

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/bailey-forge/bailey/internal/proof"
	"golang.org/x/net/netutil"
)

func TestMain(m *testing.M) { proof.Main(m) }

// A mock is a server on loopback, the only kind of host that these tests name.
type mock struct {
	*httptest.Server
	host        string
	connections atomic.Int64
}

func newMock(t *testing.T, start func(*httptest.Server), handler http.HandlerFunc) *mock {
	m := &mock{Server: httptest.NewUnstartedServer(handler)}
	m.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			m.connections.Add(1)
		}
	}
	start(m.Server)
	t.Cleanup(m.Close)
	m.host = m.Listener.Addr().String()
	return m
}

func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	fmt.Fprintf(w, "%s %s%s", r.RequestURI, body, r.Header.Get("Proxy-Authorization"))
}

var schemes = map[string]func(*httptest.Server){"http": (*httptest.Server).Start, "https": (*httptest.Server).StartTLS}

type served struct {
	*Proxy
	address string
	stop    func()
}

func serve(t *testing.T, allowPrivate bool, allow ...string) served {
	t.Helper()
	list, err := ParseAllowList(allow)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	listener = netutil.LimitListener(listener, 256) // as a sandbox's is
	proxy := NewProxy(Config{Allow: list, AllowPrivate: allowPrivate})
	var serving sync.WaitGroup
	serving.Go(func() { proxy.Serve(listener) })
	stop := func() {
		listener.Close()
		serving.Wait()
	}
	t.Cleanup(stop)
	return served{proxy, listener.Addr().String(), stop}
}

// post returns the body of the answer, or the error as a user would read it.
func (s served) post(m *mock, address string) string {
	transport := m.Client().Transport.(*http.Transport).Clone()
	defer transport.CloseIdleConnections()
	transport.Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: s.address, User: url.User("agent1")})
	response, err := (&http.Client{Transport: transport}).Post(address, "text/plain", strings.NewReader("body"))
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

func (s served) expectVisits(t *testing.T, want ...Visit) {
	t.Helper()
	if got := s.Visits(); !slices.Equal(got, want) {
		t.Errorf("visits: got %v, want %v", got, want)
	}
}

func TestOnlyAllowedHostsAreReached(t *testing.T) {
	for scheme, start := range schemes {
		t.Run(scheme, func(t *testing.T) {
			allowed, other := newMock(t, start, echo), newMock(t, start, echo)
			proxy := serve(t, true, allowed.host)
			for range 2 {
				if got := proxy.post(allowed, allowed.URL+"/a%2Fb?x=1;y"); got != "/a%2Fb?x=1;y body" {
					t.Errorf("the allowed host: %s", got)
				}
			}
			advice := fmt.Sprintf("add %q to network.allow in .bailey/policy.yaml", other.host)
			if got := proxy.post(other, other.URL); !strings.Contains(got, advice) || other.connections.Load() > 0 {
				t.Errorf("the other host had %d connections: %s", other.connections.Load(), got)
			}
			proxy.expectVisits(t, Visit{allowed.host, Reached, 2}, Visit{other.host, Refused, 1})
		})
	}
}

func TestLoopbackNeedsAllowPrivateUnderAnyName(t *testing.T) {
	for scheme, start := range schemes {
		m := newMock(t, start, echo)
		for _, host := range []string{m.host, strings.Replace(m.host, "127.0.0.1", "localhost", 1)} {
			proxy := serve(t, false, host)
			if got := proxy.post(m, scheme+"://"+host); !strings.Contains(got, "--allow-private-network") || m.connections.Load() > 0 {
				t.Errorf("%s://%s had %d connections: %s", scheme, host, m.connections.Load(), got)
			}
			proxy.expectVisits(t, Visit{host, Refused, 1})
		}
	}
}

func TestARedirectIsJudgedAnew(t *testing.T) {
	other := newMock(t, schemes["http"], echo)
	allowed := newMock(t, schemes["http"], http.RedirectHandler(other.URL, http.StatusFound).ServeHTTP)
	proxy := serve(t, true, allowed.host)
	proxy.post(allowed, allowed.URL)
	proxy.expectVisits(t, Visit{allowed.host, Reached, 1}, Visit{other.host, Refused, 1})
}

func TestAHostThatBreaksOffIsRecordedAsFailed(t *testing.T) {
	m := newMock(t, schemes["http"], func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	proxy := serve(t, true, m.host)
	if got := proxy.post(m, m.URL); !strings.Contains(got, "cannot reach "+m.host) {
		t.Error(got)
	}
	proxy.expectVisits(t, Visit{m.host, Failed, 1})
}

func (s served) send(t *testing.T, request string) *bufio.Reader {
	t.Helper()
	conn, err := net.Dial("tcp", s.address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	fmt.Fprint(conn, request)
	return bufio.NewReader(conn)
}

func TestRequestsThatNameNoHostAreRefused(t *testing.T) {
	m := newMock(t, schemes["http"], echo)
	proxy := serve(t, true, m.host)
	for _, line := range []string{"GET /", "GET ftp://" + m.host + "/", "GET https://" + m.host + "/", "CONNECT localhost", "CONNECT :0"} {
		status, _ := proxy.send(t, line+" HTTP/1.1\r\nHost: "+m.host+"\r\n\r\n").ReadString('\n')
		if !strings.HasPrefix(status, "HTTP/1.1 400 this is a proxy") {
			t.Errorf("%s: %s", line, status)
		}
	}
	proxy.expectVisits(t)
}

func TestATunnelCarriesEarlyBytesAndEndsWithTheListener(t *testing.T) {
	asked := make(chan struct{})
	m := newMock(t, schemes["http"], func(_ http.ResponseWriter, r *http.Request) {
		close(asked)
		<-r.Context().Done()
	})
	proxy := serve(t, true, m.host)
	answers := proxy.send(t, "CONNECT "+m.host+" HTTP/1.1\r\nHost: x\r\n\r\nGET / HTTP/1.1\r\nHost: x\r\n\r\n")
	<-asked
	status, _ := answers.ReadString('\n')
	proxy.stop()
	if _, err := io.ReadAll(answers); err != nil || !strings.HasPrefix(status, "HTTP/1.1 200") {
		t.Errorf("%q, %v", status, err)
	}
}
