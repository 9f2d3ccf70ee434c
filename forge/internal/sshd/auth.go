package sshd

import (
	"errors"
	"fmt"
	"strings"

	glider "github.com/gliderlabs/ssh"
	"golang.org/x/crypto/ssh"
)

const (
	maxKeysOffered = 32 // an SSH agent offers every key that it holds
	fingerprintKey = "fingerprint"
)

var errUnknownKey = errors.New("unknown key")

// The supported algorithms leave out SHA-1, which the library's defaults still allow.
var algorithms = ssh.SupportedAlgorithms()

func (s *Server) handshakeConfig(ctx glider.Context) *ssh.ServerConfig {
	c := connOf(ctx)
	return &ssh.ServerConfig{
		Config: ssh.Config{
			KeyExchanges: algorithms.KeyExchanges,
			// OpenSSH would pick ChaCha20 first, and Go's is slow on amd64.
			Ciphers: []string{ssh.CipherAES128GCM, ssh.CipherAES256GCM, ssh.CipherAES128CTR, ssh.CipherAES192CTR, ssh.CipherAES256CTR},
			MACs:    []string{ssh.HMACSHA256ETM, ssh.HMACSHA512ETM, ssh.HMACSHA256, ssh.HMACSHA512},
		},
		PublicKeyAuthAlgorithms: algorithms.PublicKeyAuths,
		MaxAuthTries:            maxKeysOffered,
		PreAuthConnCallback:     func(pre ssh.ServerPreAuthConn) { c.preAuth = pre },
		// gliderlabs/ssh lets everyone in when it has no handler of its own. This refuses them even then.
		NoClientAuthCallback: func(ssh.ConnMetadata) (*ssh.Permissions, error) { return nil, ssh.ErrNoAuth },
		// Anyone can offer anyone's public key, so an offer decides nothing about identity.
		PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
			fingerprint := ssh.FingerprintSHA256(key)
			if !c.known(fingerprint) {
				c.refused = append(c.refused, fingerprint)
				return nil, errUnknownKey
			}
			return &ssh.Permissions{}, nil
		},
		VerifiedPublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey, _ *ssh.Permissions, _ string) (*ssh.Permissions, error) {
			c.endHandshake()
			s.connected.Join(ssh.FingerprintSHA256(key), c)
			return &ssh.Permissions{Extensions: map[string]string{fingerprintKey: ssh.FingerprintSHA256(key)}}, nil
		},
	}
}

func (c *conn) known(fingerprint string) bool {
	defer c.server.recoverPanic(nil)
	return c.server.config.Known(c.ctx, fingerprint)
}

// explainRefusal stands in for keyboard-interactive login, and never accepts. Clients turn to that
// method after their last key, so one whose second key is the right one sees no message.
func explainRefusal(ctx glider.Context, _ ssh.KeyboardInteractiveChallenge) bool {
	c := connOf(ctx)
	if c.explained {
		return false
	}
	c.explained = true
	cause := "your SSH client offered no key"
	if len(c.refused) > 0 {
		cause = "your key is unknown here, or no longer valid: " + strings.Join(c.refused, ", ")
	}
	// A failed write also fails the handshake, which is logged.
	_ = c.preAuth.SendAuthBanner(fmt.Sprintf("bailey: %s\n"+
		"hint: choose a key with `ssh -i FILE`, or ask an admin to run `bailey user add NAME --key KEY` with your public key\n", cause))
	return false
}

// withoutSHA1 keeps an RSA host key from signing with SHA-1.
func withoutSHA1(key ssh.Signer) ssh.Signer {
	if rsa, ok := key.(ssh.AlgorithmSigner); ok && key.PublicKey().Type() == ssh.KeyAlgoRSA {
		// It fails only for a signer that was already limited to fewer algorithms.
		if limited, err := ssh.NewSignerWithAlgorithms(rsa, []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256}); err == nil {
			return limited
		}
	}
	return key
}
