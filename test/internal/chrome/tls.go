package chrome

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// The browser takes each name under .test for loopback, and trusts each certificate that has this key.
var trustedKey, _ = ecdsa.GenerateKey(elliptic.P256(), rand.Reader) // never fails

func trustedKeyHash() string {
	public, _ := x509.MarshalPKIXPublicKey(trustedKey.Public()) // never fails for this kind
	sum := sha256.Sum256(public)
	return base64.StdEncoding.EncodeToString(sum[:])
}

// TLSFlags have a forge serve HTTPS with a certificate that the browser trusts.
func TLSFlags(t testing.TB, names ...string) []string {
	t.Helper()
	template := &x509.Certificate{DNSNames: names, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(0, 0, 1)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, trustedKey.Public(), trustedKey)
	if err != nil {
		t.Fatal(err)
	}
	key, err := x509.MarshalPKCS8PrivateKey(trustedKey)
	if err != nil {
		t.Fatal(err)
	}
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	file := filepath.Join(t.TempDir(), "forge.pem")
	if err := os.WriteFile(file, both, 0o600); err != nil {
		t.Fatal(err)
	}
	return []string{"--tls-cert", file, "--tls-key", file}
}
