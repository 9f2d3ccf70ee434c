package egress

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"sync"
	"time"
)

// TrustEnv returns the variables that have tools trust the authorities in a file, and no others.
func TrustEnv(file string) (env []string) {
	for _, name := range []string{"SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "NPM_CONFIG_CAFILE",
		"PIP_CERT", "REQUESTS_CA_BUNDLE", "CARGO_HTTP_CAINFO"} {
		env = append(env, name+"="+file)
	}
	return env
}

// An Authority signs the certificates with which a proxy ends TLS. Its keys are only in memory, and only one job's sandboxes trust it.
type Authority struct {
	root *x509.Certificate
	key  *ecdsa.PrivateKey

	mu     sync.Mutex
	issued map[string]*tls.Certificate
}

// NewAuthority makes one with a new key.
func NewAuthority() (*Authority, error) {
	made, err := issue(&x509.Certificate{Subject: pkix.Name{CommonName: "Bailey proxy " + rand.Text()},
		IsCA: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign}, nil)
	if err != nil {
		return nil, err
	}
	return &Authority{root: made.Leaf, key: made.PrivateKey.(*ecdsa.PrivateKey), issued: map[string]*tls.Certificate{}}, nil
}

// PEM is the certificate to trust.
func (a *Authority) PEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.root.Raw})
}

func (a *Authority) certificateFor(to target) (_ *tls.Certificate, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.issued[to.host] == nil {
		template := &x509.Certificate{Subject: pkix.Name{Organization: []string{"Bailey proxy"}},
			KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}}
		if to.isAddress() {
			// Behind a proxy, npm takes any address to be named localhost.
			template.IPAddresses, template.DNSNames = []net.IP{net.ParseIP(to.host)}, []string{"localhost"}
		} else {
			template.DNSNames = []string{to.host}
		}
		a.issued[to.host], err = issue(template, a)
	}
	return a.issued[to.host], err
}

// issue makes a key and its certificate, which signs itself if by is nil.
func issue(template *x509.Certificate, by *Authority) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	template.NotBefore, template.NotAfter, template.BasicConstraintsValid = now.Add(-time.Hour), now.AddDate(0, 1, 0), true // a worker's clock may be behind
	parent, signer := template, key
	if by != nil {
		parent, signer = by.root, by.key
	}
	raw, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	if err != nil {
		return nil, err
	}
	leaf, err := x509.ParseCertificate(raw)
	return &tls.Certificate{Certificate: [][]byte{raw}, PrivateKey: key, Leaf: leaf}, err
}
