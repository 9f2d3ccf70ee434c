package webhook

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/netguard"
)

const (
	maxURL   = 2000
	patience = 15 * time.Second
)

var errPrivate = fault.New(fault.Denied, "only an admin may name a loopback or private address").Hint("give a public address, or ask an admin to add the webhook")

// Target is where messages go.
type Target struct {
	URL          string `json:"url"`
	Secret       string `json:"secret"`
	AllowPrivate bool   `json:"-"`
}

// Check refuses an address that could never be sent to, and returns its scheme and host.
// The rest may be a secret, as a chat's is, so no message repeats it.
func (t Target) Check() (origin string, err error) {
	u, err := url.Parse(t.URL)
	if err != nil || len(t.URL) > maxURL || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return "", fault.New(fault.Invalid, "the URL is not an HTTP address of up to %d bytes", maxURL).Hint("write it like https://ci.example.com/hook")
	}
	// This only answers early. What counts is the check of each address as it is dialled.
	address, notIP := netip.ParseAddr(u.Hostname())
	if !t.AllowPrivate && (notIP == nil && netguard.Classify(address) != netguard.Public || strings.EqualFold(u.Hostname(), "localhost")) {
		return "", errPrivate
	}
	return u.Scheme + "://" + u.Host, nil
}

// Send makes one attempt. If the receiver is the cause of an error, that is a [Failure].
func (t Target) Send(ctx context.Context, id string, body []byte) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.URL, bytes.NewReader(body))
	if err != nil {
		return errors.New("the URL is not valid")
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "Bailey")
	Sign(request.Header, t.Secret, id, time.Now(), body)
	if password, _ := request.URL.User.Password(); request.URL.User != nil {
		request.SetBasicAuth(request.URL.User.Username(), password)
	}
	// A Transport alone follows no redirect, and keeps the URL out of its errors.
	transport := &http.Transport{DialContext: netguard.Dialer(t.AllowPrivate).DialContext, DisableKeepAlives: true, MaxResponseHeaderBytes: 64 << 10}
	reply, err := transport.RoundTrip(request)
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return &Failure{cause: fault.New(fault.Conflict, "the receiver did not answer within %v", patience)}
	} else if errors.As(err, new(*netguard.Error)) {
		return errPrivate
	} else if err != nil {
		return &Failure{cause: fault.New(fault.Conflict, "the receiver cannot be reached: %.200v", err)}
	}
	defer reply.Body.Close()
	return failureOf(reply, time.Now())
}
