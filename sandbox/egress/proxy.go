// Package egress is the HTTP proxy through which a sandbox reaches the hosts that its policy names.
//
//	proxy := egress.NewProxy(egress.Config{Allow: list})
//	spec.Ports = map[uint16]sandbox.Service{egress.Port: proxy.Serve}
//	spec.Env = append(spec.Env, egress.Env()...)
//
// The environment is only a courtesy: a tool that ignores it finds no network at all.
//
// [Proxy.With] serves a sandbox that has credentials. For their hosts alone, the proxy ends TLS, fills in each request and masks each reply.
package egress

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/netguard"
	"github.com/bailey-forge/bailey/internal/relay"
)

// Port is where [Env] tells tools to find the proxy. It lies below the ephemeral range, and away
// from the ports that development servers choose.
const Port = 31280

// Env returns the variables that send tools through the proxy, except to the sandbox's own loopback, which may have more names.
func Env(names ...string) []string {
	address := "http://127.0.0.1:" + strconv.Itoa(Port)
	direct := strings.Join(append([]string{"localhost,127.0.0.1,::1,0.0.0.0,sandbox"}, names...), ",")
	return []string{
		"HTTP_PROXY=" + address, "HTTPS_PROXY=" + address, "NO_PROXY=" + direct,
		"http_proxy=" + address, "https_proxy=" + address, "no_proxy=" + direct,
		"NODE_USE_ENV_PROXY=1", "YARN_HTTP_PROXY=" + address, "YARN_HTTPS_PROXY=" + address, // Yarn 2 and later read no others
	}
}

// A Proxy serves CONNECT and plain HTTP for one run. Set its fields before Serve.
type Proxy struct {
	config Config
	record record
}

// Config is what a [Proxy] is made from.
type Config struct {
	Allow AllowList
	// Setup has more hosts, which only a [Grant] opens.
	Setup AllowList

	// AllowPrivate lets an allowed host lead to an address that is not public, such as one on the
	// server's own loopback or network.
	AllowPrivate bool

	// Earlier are the Visits of an earlier Proxy, from which this one counts on.
	Earlier []Visit
}

// A Grant is what some sandboxes get beyond the others.
type Grant struct {
	Setup       bool // it opens the hosts of [Config.Setup]
	Credentials []Credential
	Authority   *Authority // needed with Credentials
}

// NewProxy returns a Proxy that answers nothing until [Proxy.Serve].
func NewProxy(config Config) *Proxy {
	return &Proxy{config: config, record: record{visits: slices.Clone(config.Earlier)}}
}

// Serve answers on listener until that is closed. It then ends every connection, and returns when
// [Proxy.Visits] is complete.
func (p *Proxy) Serve(listener net.Listener) { p.serve(listener, Grant{}) }

// With returns a function like [Proxy.Serve] for the sandboxes that have a grant.
func (p *Proxy) With(grant Grant) func(net.Listener) {
	return func(listener net.Listener) { p.serve(listener, grant) }
}

func newTransport(dialer *net.Dialer) *http.Transport {
	return &http.Transport{DialContext: dialer.DialContext, DisableCompression: true, MaxIdleConns: 16, MaxIdleConnsPerHost: 16,
		MaxResponseHeaderBytes: 1 << 20, TLSHandshakeTimeout: time.Minute}
}

func (p *Proxy) serve(listener net.Listener, grant Grant) {
	ctx, cancel := context.WithCancel(context.Background())
	dialer := netguard.Dialer(p.config.AllowPrivate)
	h := &handler{Proxy: p, ctx: ctx, grant: grant, dialer: dialer, tunnels: make(chan net.Conn),
		transport: newTransport(dialer), unencrypted: newTransport(privateDialer(p.config.AllowPrivate))}
	server := &http.Server{
		Handler: h, ErrorLog: relay.Silent, BaseContext: func(net.Listener) context.Context { return ctx }, ConnContext: withTunnel,
		MaxHeaderBytes: 64 << 10, ReadHeaderTimeout: time.Minute, IdleTimeout: time.Minute,
	}
	var intercepting sync.WaitGroup
	intercepting.Go(func() { _ = server.Serve(tunnelListener{h}) })
	_ = server.Serve(listener) // ends with the listener
	cancel()
	intercepting.Wait()
	server.Close()
	h.handling.Lock()
	defer h.handling.Unlock()
	h.transport.CloseIdleConnections()
	h.unencrypted.CloseIdleConnections()
}

// A handler lasts for one call of Serve.
type handler struct {
	*Proxy
	ctx         context.Context
	dialer      *net.Dialer
	grant       Grant
	transport   *http.Transport
	unencrypted *http.Transport // for credentials without TLS
	tunnels     chan net.Conn   // that have been intercepted
	handling    sync.RWMutex    // each request holds it for reading
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.handling.RLock()
	defer h.handling.RUnlock()
	connect := r.Method == http.MethodConnect
	to, ok := parseTarget(r.URL.Host)
	if !connect {
		to.port, ok = cmp.Or(to.port, 80), ok && r.URL.Scheme == "http"
	}
	tunnelTo, inTunnel := r.Context().Value(tunnelKey{}).(target)
	if inTunnel {
		to, ok, connect = tunnelTo, true, false
	}
	credentials := h.grant.credentialsFor(to)
	switch misplaced := credentials.checkPlaceholders(r, to); {
	case !ok || to.port == 0:
		answer(w, http.StatusBadRequest, fault.New(fault.Invalid, "this is a proxy, and the request names no valid host").
			Hint("send CONNECT HOST:PORT, or a request for a whole http:// URL"))
	case !h.config.Allow.allows(to) && (!h.grant.Setup || !h.config.Setup.allows(to)):
		h.refuse(w, to, h.whyClosed(to))
	case misplaced != nil:
		h.refuse(w, to, misplaced)
	case connect && len(credentials) > 0:
		h.intercept(w, to)
	case connect:
		h.tunnel(w, to)
	case len(credentials) > 0:
		h.forwardWithCredentials(w, r, to, credentials)
	default:
		h.forward(w, r, to)
	}
}

func (h *handler) whyClosed(to target) *fault.Error {
	const hint = "add %q to network.allow in .bailey/policy.yaml on the trunk"
	switch {
	case h.grant.Setup:
		return fault.New(fault.Denied, "runs may not reach %s", to).Hint(hint+", or to network.setup for this hook alone", to.entry())
	case h.config.Setup.allows(to):
		return fault.New(fault.Denied, "only the set-up hook may reach %s", to).Hint("fetch from it in .agents/setup, or "+hint, to.entry())
	}
	return fault.New(fault.Denied, "runs may not reach %s", to).Hint(hint, to.entry())
}

func (h *handler) refuse(w http.ResponseWriter, to target, why *fault.Error) {
	h.record.add(to.String(), Refused)
	answer(w, http.StatusForbidden, why)
}

func (h *handler) forward(w http.ResponseWriter, r *http.Request, to target) {
	relay.Through(httputil.ReverseProxy{
		Transport: h.transport,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Host, r.Out.URL.RawQuery = to.String(), r.In.URL.RawQuery
		},
		ModifyResponse: func(*http.Response) error {
			h.record.add(to.String(), Reached)
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { h.fail(w, to, err) },
	}, w, r)
}

const established = "HTTP/1.1 200 Connection established\r\n\r\n"

func (h *handler) tunnel(w http.ResponseWriter, to target) {
	remote, err := h.dialer.DialContext(h.ctx, "tcp", to.String())
	if err != nil {
		h.fail(w, to, err)
		return
	}
	h.record.add(to.String(), Reached)
	defer remote.Close()
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	hangUp := func() {
		client.Close()
		remote.Close()
	}
	defer context.AfterFunc(h.ctx, hangUp)()

	var sending sync.WaitGroup
	sending.Go(func() {
		if _, err := io.Copy(remote, buffered.Reader); err != nil || remote.(*net.TCPConn).CloseWrite() != nil {
			hangUp()
		}
	})
	if _, err := io.WriteString(client, established); err == nil {
		_, _ = io.Copy(client, remote) // either side may end a tunnel at any time
	}
	hangUp()
	sending.Wait()
}

// fail keeps the error's own text from the sandbox, as it can name the server's resolver and addresses.
func (h *handler) fail(w http.ResponseWriter, to target, err error) {
	if guard, ok := errors.AsType[*netguard.Error](err); ok {
		h.refuse(w, to, fault.New(fault.Denied, "%s is in network.allow, but its address is not public (%s)", to, guard.Class).
			Hint("ask an admin to start the forge with `bailey serve --allow-private-network`"))
		return
	}
	if errors.Is(err, errUnencrypted) {
		h.refuse(w, to, fault.New(fault.Denied, "a secret goes to %s only over TLS", to).
			Hint("use https://; plain HTTP works only for a private address, on a forge with --allow-private-network"))
		return
	}
	h.record.add(to.String(), Failed)
	reason := "it did not answer"
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		reason = "its name did not resolve"
	} else if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		reason = "the forge's host does not trust its certificate, so it was sent no secret"
	} else if errors.Is(err, errUnreadable) {
		reason = "its reply is neither plain nor gzip, so a secret could not be masked in it"
	}
	answer(w, http.StatusBadGateway, fault.New(fault.Conflict, "cannot reach %s: %s", to, reason).Hint("check the host and port, or try again"))
}

// answer also puts the message in the status line, which is all that Go, Python and others show of a
// refused CONNECT. Only a hijacked connection can choose that line.
func answer(w http.ResponseWriter, status int, problem *fault.Error) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer conn.Close()
	body := problem.Error() + "\n"
	fmt.Fprintf(conn, "HTTP/1.1 %d %s; %s\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s",
		status, problem.Cause, problem.Next, len(body), body)
	// Closing with an upload unread would reset the connection before the client saw the answer.
	if conn.SetReadDeadline(time.Now().Add(250*time.Millisecond)) == nil {
		_, _ = io.Copy(io.Discard, conn)
	}
}
