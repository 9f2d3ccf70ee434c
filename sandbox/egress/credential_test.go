package egress

import (
	"bufio"
	"compress/gzip"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"net/textproto"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/net/netutil"
)

const value = "tangerine/marmalade-0123"

var placeholder = Placeholder("TOKEN")

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// public stands for the authorities that the forge's host trusts.
var public = must(NewAuthority())

func signedBy(a *Authority) func(*httptest.Server) {
	return func(s *httptest.Server) {
		s.TLS = &tls.Config{Certificates: []tls.Certificate{*must(a.certificateFor(target{host: "127.0.0.1"}))}}
		s.StartTLS()
	}
}

// user is a client in a sandbox that has the credential TOKEN for one host.
type user struct {
	served
	t         *testing.T
	client    *http.Client
	withdrawn atomic.Bool
}

func newUser(t *testing.T, allowPrivate bool, header string, own *mock, others ...*mock) *user {
	roots := filepath.Join(t.TempDir(), "roots.pem")
	if err := os.WriteFile(roots, public.PEM(), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SSL_CERT_FILE", roots)
	hosts := []string{own.host}
	for _, m := range others {
		hosts = append(hosts, m.host)
	}
	u, authority := &user{t: t}, must(NewAuthority())
	proxy, listener := NewProxy(Config{Allow: must(ParseAllowList(hosts)), AllowPrivate: allowPrivate}), netutil.LimitListener(must(net.Listen("tcp", "127.0.0.1:0")), 256)
	var serving sync.WaitGroup
	serving.Go(func() {
		proxy.With(Grant{Authority: authority, Credentials: []Credential{
			{Name: "TOKEN", Value: value, Hosts: hosts[:1], Header: header, Stands: func() bool { return !u.withdrawn.Load() }}}})(listener)
	})
	trusted := x509.NewCertPool()
	trusted.AddCert(authority.root)
	trusted.AddCert(public.root)
	u.served = served{Proxy: proxy, address: listener.Addr().String()}
	u.client = &http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: u.address}), TLSClientConfig: &tls.Config{RootCAs: trusted}}}
	t.Cleanup(func() {
		u.client.CloseIdleConnections()
		listener.Close()
		serving.Wait()
	})
	return u
}

// ask returns all that comes back. headers are names and values in turn.
func (u *user) ask(address string, headers ...string) string {
	var all strings.Builder
	ctx := httptrace.WithClientTrace(u.t.Context(), &httptrace.ClientTrace{Got1xxResponse: func(_ int, h textproto.MIMEHeader) error {
		fmt.Fprintln(&all, h)
		return nil
	}})
	request := must(http.NewRequestWithContext(ctx, http.MethodGet, address, nil))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	reply, err := u.client.Do(request)
	if err != nil {
		return err.Error()
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	fmt.Fprintln(&all, reply.Status, reply.Header, string(body), reply.Trailer, err)
	return all.String()
}

// witness remembers each request that a host has had.
type witness struct {
	mu   sync.Mutex
	seen strings.Builder
}

func (w *witness) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	name, password, _ := r.BasicAuth()
	fmt.Fprintln(&w.seen, r.RequestURI, r.Header, name+":"+password)
}

func (w *witness) take() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer w.seen.Reset()
	return w.seen.String()
}

func basic(login string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(login)) }

func TestTheValueGoesOnlyIntoItsOwnHeader(t *testing.T) {
	for scheme, start := range map[string]func(*httptest.Server){"https": signedBy(public), "http": schemes["http"]} {
		for _, c := range []struct{ own, sent, text, want string }{
			{Authorization, Authorization, "Bearer " + placeholder, "[Bearer " + value + "]"},
			{Authorization, Authorization, basic("me:" + placeholder), "me:" + value},
			{Authorization, Authorization, basic(placeholder + ":"), value + ":"},
			{Authorization, "X-Api-Key", placeholder, ""},
			{Authorization, "Accept", "*/*", ""},
			{"x-api-key", "X-Api-Key", placeholder, "X-Api-Key:[" + value + "]"},
			{"x-api-key", Authorization, "Bearer " + placeholder, ""},
		} {
			var host witness
			m := newMock(t, start, host.ServeHTTP)
			got := newUser(t, true, c.own, m).ask(m.URL+"/?q="+placeholder, c.sent, c.text)
			if seen := host.take(); !strings.HasPrefix(got, "200") || !strings.Contains(seen, c.want) || strings.Count(seen, value) != strings.Count(c.want, value) {
				t.Errorf("%s, %+v: the host saw %s and the client %s", scheme, c, seen, got)
			}
		}
	}
}

func TestTheValueIsMaskedInAllOfAReply(t *testing.T) {
	m := newMock(t, signedBy(public), func(w http.ResponseWriter, r *http.Request) {
		sent, out := r.Header.Get(Authorization), io.Writer(w)
		w.Header().Set("Echo", sent)
		w.WriteHeader(http.StatusEarlyHints)
		w.Header().Set("Trailer", "Last")
		if r.URL.Path == "/gzip" {
			w.Header().Set("Content-Encoding", "gzip")
			packer := gzip.NewWriter(w)
			defer packer.Close()
			out = packer
		}
		for _, b := range []byte("<" + sent + "> " + url.QueryEscape(value)) {
			_, _ = out.Write([]byte{b})
			w.(http.Flusher).Flush()
		}
		w.Header().Set("Last", sent)
	})
	u := newUser(t, true, Authorization, m)
	for _, path := range []string{"/", "/gzip"} {
		for sent, want := range map[string]string{"Bearer " + placeholder: "Bearer " + strings.Repeat("*", len(value)), basic("me:" + placeholder): "Basic " + strings.Repeat("*", 36)} {
			if got := u.ask(m.URL+path, Authorization, sent); strings.Count(got, want) != 4 || strings.Contains(got, "marmalade") || !strings.HasSuffix(got, "<nil>\n") {
				t.Errorf("%s: %s", path, got)
			}
		}
	}
}

func TestWhatCouldLeakTheValueIsRefused(t *testing.T) {
	var elsewhere witness
	other, otherTLS := newMock(t, schemes["http"], elsewhere.ServeHTTP), newMock(t, signedBy(public), elsewhere.ServeHTTP)
	own := newMock(t, signedBy(public), func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/brotli":
			w.Header().Set("Content-Encoding", "br")
			fmt.Fprint(w, value)
		case "/away":
			http.Redirect(w, r, otherTLS.URL, http.StatusFound)
		default:
			elsewhere.ServeHTTP(w, r)
		}
	})
	untrusted, plain := newMock(t, signedBy(must(NewAuthority())), elsewhere.ServeHTTP), newMock(t, schemes["http"], elsewhere.ServeHTTP)
	u, bearer := newUser(t, true, Authorization, own, other, otherTLS), "Bearer "+placeholder
	withdrawn := newUser(t, true, Authorization, own)
	withdrawn.withdrawn.Store(true)
	for i, c := range []struct{ got, want string }{
		{u.ask(other.URL, Authorization, bearer), "placeholder of the secret TOKEN, which this sandbox may not send to " + other.host},
		{u.ask(other.URL, Authorization, basic("me:"+placeholder)), "may not send to"},
		{u.ask(other.URL + "/?key=" + placeholder), "may not send to"},
		{u.ask(own.URL, Authorization, "Bearer "+Placeholder("OTHER")), "placeholder of the secret OTHER"},
		{u.ask(own.URL, Authorization, bearer, "Host", otherTLS.host), "Host is not " + own.host},
		{u.ask(own.URL+"/brotli", Authorization, bearer), "could not be masked"},
		{withdrawn.ask(own.URL, Authorization, bearer), "changed or removed"},
		{newUser(t, true, Authorization, untrusted).ask(untrusted.URL, Authorization, bearer), "does not trust its certificate"},
		{newUser(t, false, Authorization, plain).ask(plain.URL, Authorization, bearer), "only over TLS"},
		{newUser(t, false, Authorization, own).ask(own.URL, Authorization, bearer), "--allow-private-network"},
	} {
		if !strings.Contains(c.got, c.want) || strings.Contains(c.got, value) {
			t.Errorf("case %d: %s", i, c.got)
		}
	}
	if seen := elsewhere.take(); seen != "" {
		t.Errorf("a refused request arrived: %s", seen)
	}
	// The client follows the redirect itself, through a tunnel that the proxy does not read.
	u.ask(own.URL+"/away", Authorization, bearer)
	if seen := elsewhere.take(); seen == "" || strings.Contains(seen, value) {
		t.Errorf("after a redirect, the other host saw %q", seen)
	}
}

func TestPlainHTTPInATunnelIsFilledInToo(t *testing.T) {
	var host witness
	m := newMock(t, schemes["http"], host.ServeHTTP)
	answers := newUser(t, true, Authorization, m).send(t, fmt.Sprintf("CONNECT %[1]s HTTP/1.1\r\nHost: x\r\n\r\n"+
		"GET / HTTP/1.1\r\nHost: %[1]s\r\nAuthorization: %[2]s\r\nConnection: close\r\n\r\n", m.host, placeholder))
	if got := string(must(io.ReadAll(bufio.NewReader(answers)))); strings.Count(got, " 200 ") != 2 || !strings.Contains(host.take(), value) {
		t.Error(got)
	}
}

// This asks the dialer's check, and connects to nothing.
func TestNoValueGoesUnencryptedToAPublicAddress(t *testing.T) {
	for address, allowed := range map[string]bool{"127.0.0.1:80": true, "10.0.0.1:80": true, "192.0.2.1:80": false, "[2001:db8::1]:80": false} {
		if err := privateDialer(true).Control("tcp", address, nil); (err == nil) != allowed {
			t.Errorf("%s: %v", address, err)
		}
	}
}
