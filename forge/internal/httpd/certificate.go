package httpd

import (
	"crypto/tls"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/text"
)

// rereadInterval is how soon a renewed certificate comes into use.
const rereadInterval = time.Second

// Certificate follows a pair of PEM files, so that a renewal needs no restart.
type Certificate struct {
	certFile, keyFile string
	log               *slog.Logger

	mu     sync.Mutex
	loaded *tls.Certificate
	read   time.Time
}

// LoadCertificate returns nil if the forge serves plain HTTP.
func LoadCertificate(certFile, keyFile, publicURL string, log *slog.Logger) (*Certificate, error) {
	if (certFile == "") != (keyFile == "") {
		return nil, fault.New(fault.Usage, "--tls-cert and --tls-key go together").Hint("give both, or neither behind a proxy that does TLS")
	}
	if certFile == "" {
		return nil, nil
	}
	if strings.HasPrefix(publicURL, "http://") {
		return nil, fault.New(fault.Usage, "--tls-cert serves HTTPS, but --url starts with http://").Hint("write https:// in --url, or leave out --tls-cert and --tls-key")
	}
	c := &Certificate{certFile: certFile, keyFile: keyFile, log: log}
	if err := c.reread(); err != nil {
		return nil, fault.New(fault.Invalid, "cannot use --tls-cert and --tls-key: %v", err).Hint("give a certificate chain and its private key, as PEM files")
	}
	return c, nil
}

func (c *Certificate) reread() error {
	c.read = time.Now()
	chain, err := readPEM(c.certFile)
	if err != nil {
		return err
	}
	key, err := readPEM(c.keyFile)
	if err != nil {
		return err
	}
	pair, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return err
	}
	c.loaded = &pair
	return nil
}

// readPEM also drops the byte order marks inside a chain that was joined with cat, each of which would hide a certificate.
func readPEM(path string) ([]byte, error) {
	saved, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	decoded, err := text.Decode(saved)
	return []byte(strings.ReplaceAll(decoded, "\uFEFF", "")), err
}

func (c *Certificate) current(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.read) > rereadInterval {
		if err := c.reread(); err != nil {
			c.log.Warn("keeping the earlier TLS certificate", "error", err)
		}
	}
	return c.loaded, nil
}
