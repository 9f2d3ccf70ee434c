package http

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/rig"
)

func writePEM(t *testing.T, kind string, der []byte) string {
	path := filepath.Join(t.TempDir(), "file.pem")
	if err := os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTLS(t *testing.T) {
	t.Parallel()
	var behind atomic.Pointer[url.URL]
	forward := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(behind.Load()) }}
	proxy := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).EnableFullDuplex() // or a quick answer can break off
		forward.ServeHTTP(w, r)
	}))
	defer proxy.Close()
	cert := writePEM(t, "CERTIFICATE", proxy.Certificate().Raw)
	key := writePEM(t, "PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(proxy.TLS.Certificates[0].PrivateKey)))

	proxied, own := rig.Start(t, "--url", proxy.URL+"/"), rig.Start(t, "--tls-cert", cert, "--tls-key", key)
	behind.Store(&url.URL{Scheme: "http", Host: regexp.MustCompile(`listening on (.*)\)`).FindStringSubmatch(proxied.Log())[1]})
	for public, f := range map[string]*rig.Forge{proxy.URL: proxied, "https://" + own.HTTP: own} {
		expectPhrases(t, f.Admin.Run("login").OK(), public+"/login/")
		send(t, proxy.Client(), http.MethodGet, public+"/api/v1/openapi.json", "").expect(http.StatusOK, `"url": "`+public+`"`)
		clone := f.Seed("demo", rig.Files{"README.md": "A demo.\n"})
		clone.Commit("Change", nil)
		remote := strings.Replace(public, "://", "://x:"+newToken(f.Admin).Token+"@", 1) + "/demo.git"
		clone.Git("-c", "http.sslCAInfo="+cert, "push", remote, "HEAD:change").OK()
	}

	renewed := *proxy.Certificate()
	renewed.SerialNumber = big.NewInt(2)
	der := must(x509.CreateCertificate(rand.Reader, &renewed, &renewed, renewed.PublicKey, proxy.TLS.Certificates[0].PrivateKey))
	if err := os.Rename(writePEM(t, "CERTIFICATE", der), cert); err != nil {
		t.Fatal(err)
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(must(x509.ParseCertificate(der)))
	rig.Eventually(t, "the renewed certificate is served", func() bool {
		conn, err := tls.Dial("tcp", own.HTTP, &tls.Config{RootCAs: trusted})
		if err != nil {
			return false
		}
		defer conn.Close()
		return conn.ConnectionState().PeerCertificates[0].SerialNumber.Cmp(renewed.SerialNumber) == 0
	})
}

func TestBadFlagsNameTheirCause(t *testing.T) {
	t.Parallel()
	f := rig.New(t, t.TempDir())
	for flags, cause := range map[string]string{
		"--url forge.example.com":                            "not an HTTP address",
		"--url https://example.com/forge":                    "host name of its own",
		"--tls-cert cert.pem":                                "go together",
		"--tls-cert none --tls-key none":                     "no such file",
		"--oidc-issuer https://id.invalid":                   "/login/sso/callback",
		"--oidc-issuer http://id.invalid --oidc-client-id a": "not an HTTPS address",
	} {
		args := append([]string{"serve", "--data", f.Data, "--ssh", f.SSH, "--http", f.HTTP}, strings.Fields(flags)...)
		rig.Run(t, f.Admin.Command(f.Dir, rig.Binary(t), args...)).Refused(cause)
	}
}
