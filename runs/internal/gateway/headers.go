package gateway

import (
	"net/http"
	"regexp"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/bailey-forge/bailey/internal/fault"
)

const maxOwnHeaders, maxOwnHeaderSize = 16, 1 << 10

var (
	// reservedHeader matches those that frame a request, and those that the gateway sets.
	reservedHeader = regexp.MustCompile(`(?i)^(host|connection|keep-alive|upgrade|te|trailer|expect|range|(transfer|accept)-encoding|(content|proxy)-.*|chatgpt-account-id)$`)
	// credentialHeader matches those that are likely to hold a secret.
	credentialHeader = regexp.MustCompile(`(?i)auth|key|token|secret|password|cookie`)
)

// ParseHeaders reads a model's own headers, each written as "NAME: VALUE".
func ParseHeaders(lines []string) (http.Header, error) {
	if len(lines) > maxOwnHeaders {
		return nil, fault.New(fault.Limit, "a model has a limit of %d headers", maxOwnHeaders).Hint("give fewer")
	}
	header := http.Header{}
	for _, line := range lines {
		name, value, _ := strings.Cut(line, ":")
		value = strings.TrimSpace(value)
		switch {
		case !httpguts.ValidHeaderFieldName(name) || value == "" || !httpguts.ValidHeaderFieldValue(line) || len(line) > maxOwnHeaderSize:
			return nil, fault.New(fault.Invalid, "a header is one line with a name and a value, of at most %d bytes", maxOwnHeaderSize).
				Hint("write it like --header 'anthropic-workspace-id: ID'")
		case reservedHeader.MatchString(name):
			return nil, fault.New(fault.Invalid, "the gateway sets the header %s itself", name).Hint("leave it out")
		case credentialHeader.MatchString(name):
			return nil, fault.New(fault.Invalid, "the header %s looks like a credential, and a model's headers are not kept secret", name).
				Hint("give the credential with --key or --token-command")
		}
		header.Add(name, value)
	}
	return header, nil
}

// addOwnHeaders overrides what the run sent, except in a list of beta features, where both count.
func (p Provider) addOwnHeaders(to http.Header) {
	for name, values := range p.Header {
		if strings.HasSuffix(name, "-Beta") {
			addBetas(to, name, values...)
		} else {
			to[name] = values
		}
	}
}

func addBetas(to http.Header, name string, betas ...string) {
	to.Set(name, strings.Join(append(to.Values(name), betas...), ","))
}
