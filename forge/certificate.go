package forge

import (
	"cmp"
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

// certificate follows a pair of PEM files, so that a renewal needs no restart.
type certificate struct {
	certFile, keyFile string
	log               *slog.Logger

	mu     sync.Mutex
	loaded *tls.Certificate
	read   time.Time
}

// loadCertificate returns nil if the forge serves plain HTTP.
func loadCertificate(config Config) (*certificate, error) {
	if (config.TLSCert == "") != (config.TLSKey == "") {
		return nil, fault.New(fault.Usage, "--tls-cert and --tls-key go together").Hint("give both, or neither behind a proxy that does TLS")
	}
	if config.TLSCert == "" {
		return nil, nil
	}
	if strings.HasPrefix(config.URL, "http://") {
		return nil, fault.New(fault.Usage, "--tls-cert serves HTTPS, but --url starts with http://").Hint("write https:// in --url, or leave out --tls-cert and --tls-key")
	}
	c := &certificate{certFile: config.TLSCert, keyFile: config.TLSKey, log: config.Log}
	if err := c.reread(); err != nil {
		return nil, fault.New(fault.Invalid, "cannot use --tls-cert and --tls-key: %v", err).Hint("give a certificate chain and its private key, as PEM files")
	}
	return c, nil
}

func (c *certificate) reread() error {
	c.read = time.Now()
	chain, chainErr := readPEM(c.certFile)
	key, keyErr := readPEM(c.keyFile)
	pair, err := tls.X509KeyPair(chain, key)
	if err = cmp.Or(chainErr, keyErr, err); err == nil {
		c.loaded = &pair
	}
	return err
}

// readPEM also drops the byte order marks inside a chain that was joined with cat, each of which would hide a certificate.
func readPEM(path string) ([]byte, error) {
	saved, err := os.ReadFile(path)
	decoded, decodeErr := text.Decode(saved)
	return []byte(strings.ReplaceAll(decoded, "\uFEFF", "")), cmp.Or(err, decodeErr)
}

func (c *certificate) current(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.read) > rereadInterval {
		if err := c.reread(); err != nil {
			c.log.Warn("keeping the earlier TLS certificate", "error", err)
		}
	}
	return c.loaded, nil
}
