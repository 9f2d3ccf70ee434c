// Package private is a host on loopback that speaks TLS, and serves only those who have its token.
package private

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/test/internal/rig"
)

// ThroughProxy starts a script whose tools take the proxy even to a loopback address, which they would otherwise look for in the sandbox.
const ThroughProxy = "export NO_PROXY= no_proxy=\n"

// Host is such a server.
type Host struct {
	Address, Port string
	Token         string // which looks like no credential, so only a forge that is told of it can mask it
	Certificate   string // in PEM
}

// Start serves until the test ends. The token may be a bearer's, or the password of any user.
func Start(t testing.TB, handler http.Handler) *Host {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "A private host"}, DNSNames: []string{"localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(0, 0, 1), IsCA: true, BasicConstraintsValid: true}
	raw, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		t.Fatal(err)
	}
	h := &Host{Token: "marmalade-" + strings.ToLower(rand.Text()), Certificate: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: raw}))}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != h.Token && r.Header.Get("Authorization") != "Bearer "+h.Token && !strings.HasPrefix(r.URL.Path, "/public/") {
			w.Header().Set("WWW-Authenticate", `Basic realm="private"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{raw}, PrivateKey: key}}}
	server.StartTLS()
	t.Cleanup(server.Close)
	h.Address = server.Listener.Addr().String()
	_, h.Port, _ = net.SplitHostPort(h.Address)
	return h
}

// Forge starts a forge that may reach the host, and trusts it.
func (h *Host) Forge(t testing.TB, flags ...string) *rig.Forge {
	t.Helper()
	f := rig.New(t, t.TempDir(), append(flags, "--allow-private-network")...)
	roots := filepath.Join(f.Dir, "roots.pem")
	if err := os.WriteFile(roots, []byte(h.Certificate), 0o644); err != nil {
		t.Fatal(err)
	}
	f.Prepare = func(server *exec.Cmd) { server.Env = append(server.Env, "SSL_CERT_FILE="+roots) }
	f.Start()
	return f
}
