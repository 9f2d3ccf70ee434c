package httpd

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestACertificateMayHaveByteOrderMarks(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	cert, certErr := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, public, private)
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	marked := func(kind string, der []byte) []byte {
		return append([]byte("\uFEFF"), pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})...)
	}
	certFile, keyFile := filepath.Join(t.TempDir(), "chain.pem"), filepath.Join(t.TempDir(), "key.pem")
	chain := append(marked("CERTIFICATE", cert), marked("CERTIFICATE", cert)...)
	if err := errors.Join(certErr, keyErr, os.WriteFile(certFile, chain, 0o600), os.WriteFile(keyFile, marked("PRIVATE KEY", key), 0o600)); err != nil {
		t.Fatal(err)
	}
	c, err := LoadCertificate(certFile, keyFile, "", nil)
	if err != nil {
		t.Fatal(err)
	}
	if got := len(c.loaded.Certificate); got != 2 {
		t.Errorf("the chain has %d certificates", got)
	}
}
