package egress

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"syscall"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/netguard"
	"github.com/bailey-forge/bailey/internal/relay"
	"github.com/bailey-forge/bailey/internal/scrub"
)

// intercept answers a CONNECT to a host that has credentials. It hands the connection back to the proxy's own server, which reads the requests in it.
func (h *handler) intercept(w http.ResponseWriter, to target) {
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer context.AfterFunc(h.ctx, func() { client.Close() })()
	_, _ = io.WriteString(client, established) // the read notices a client that has gone
	first, err := buffered.Peek(1)
	if err != nil {
		client.Close()
		return
	}
	var conn net.Conn = &tunneled{newBatched(client), buffered.Reader, to}
	if handshake := byte(22); first[0] == handshake { // some clients ask for a tunnel even for plain HTTP
		conn = tls.Server(conn, &tls.Config{NextProtos: []string{"http/1.1"}, MinVersion: tls.VersionTLS12,
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return h.grant.Authority.certificateFor(to) }})
	}
	select {
	case h.tunnels <- conn:
	case <-h.ctx.Done():
		conn.Close()
	}
}

// tunneled is the inside of a CONNECT.
type tunneled struct {
	net.Conn
	in *bufio.Reader
	to target
}

func (t *tunneled) Read(p []byte) (int, error) { return t.in.Read(p) }

// tunnelKey leads from a request's context to the target of the tunnel that it came through.
type tunnelKey struct{}

func withTunnel(ctx context.Context, conn net.Conn) context.Context {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	if t, ok := conn.(*tunneled); ok {
		return context.WithValue(ctx, tunnelKey{}, t.to)
	}
	return ctx
}

// tunnelListener accepts the connections that a handler has intercepted, until its context ends.
type tunnelListener struct{ *handler }

func (l tunnelListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.tunnels:
		return conn, nil
	case <-l.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (tunnelListener) Close() error { return nil }

func (tunnelListener) Addr() net.Addr { return &net.TCPAddr{} }

// forwardWithCredentials sends one request to a host that has credentials, and masks them in the reply. It follows no redirect.
func (h *handler) forwardWithCredentials(w http.ResponseWriter, r *http.Request, to target, all credentials) {
	scheme, usualPort, transport := "http", uint16(80), h.transport
	if r.TLS != nil {
		scheme, usualPort = "https", 443
	}
	// One address may serve many hosts, and another of them could be the sandbox's own.
	if named, ok := parseTarget(r.Host); !ok || named.host != to.host || cmp.Or(named.port, usualPort) != to.port || r.Method == http.MethodConnect {
		h.refuse(w, to, fault.New(fault.Denied, "the request's Host is not %s, to which it was sent", to).Hint("name one host in both"))
		return
	}
	header := r.Header.Clone()
	sent, written := all.fill(header)
	if len(written) > 0 && r.TLS == nil {
		transport = h.unencrypted
	}
	masked := newMaskedReply(w, scrub.New(append(all.values(), written...)...))
	r = r.WithContext(r.Context())
	r.Header = header
	relay.Through(httputil.ReverseProxy{
		Transport: transport,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host, r.Out.URL.RawQuery = scheme, to.String(), r.In.URL.RawQuery
			askForReadable(r.Out.Header)
		},
		ModifyResponse: func(reply *http.Response) (err error) {
			if reply.StatusCode == http.StatusSwitchingProtocols { // what follows is not written as a reply is
				err = maskSocket(reply, masked.body.Set, sent.stand)
			} else {
				err = makeReadable(reply)
			}
			if err == nil {
				h.record.add(to.String(), Reached)
			}
			return err
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { h.fail(w, to, err) },
	}, masked, r)
	masked.finish()
}

var errUnencrypted = errors.New("a credential would go unencrypted")

// privateDialer reaches only the addresses that are not public, and those only if the server allows them.
func privateDialer(allowPrivate bool) *net.Dialer {
	dialer := netguard.Dialer(true)
	dialer.Control = func(_, address string, _ syscall.RawConn) error {
		if to, err := netip.ParseAddrPort(address); err != nil || !allowPrivate || !isInternal(to.Addr()) {
			return errUnencrypted
		}
		return nil
	}
	return dialer
}

// isInternal leaves out the classes that are not public and yet lead across the internet, such as 6to4.
func isInternal(address netip.Addr) bool {
	class := netguard.Classify(address.Unmap())
	return class == netguard.Loopback || class == netguard.Private || class == netguard.Shared
}
