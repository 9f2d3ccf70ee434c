// Package foreign fetches from and pushes to other git hosts.
//
// It speaks git's protocol itself, in version 0, which every host has. Leaving that to git would
// let a URL choose a transport, read the host's configuration, and dial addresses that nobody checked.
package foreign

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/netguard"
	"github.com/bailey-forge/bailey/internal/text"
	"golang.org/x/crypto/ssh"
)

const (
	// maxSilence is how long a host may neither send nor take a byte.
	maxSilence = 2 * time.Minute
	// Of a host's explanation, far more is read than is repeated, so that a password is never cut in two before it is hidden.
	maxExplanationRead, maxExplanationShown = 64 << 10, 1000
)

// Remote is a repository on another host, and what it takes to get in.
type Remote struct {
	URL          *url.URL // as [Parse] gives it
	Password     string   // for HTTP
	Key          ssh.Signer
	HostKey      string // for SSH, the fingerprint that the host must have
	AllowPrivate bool
}

var scpLike = regexp.MustCompile(`^([^/:@]+@)?([^/:@\[\]]+|\[[^/\]]+\]):([^:].*)$`)

// Parse reads a git URL, and takes its password out. Its errors never repeat what was typed.
func Parse(typed string) (u *url.URL, password string, err error) {
	typed = strings.TrimSpace(typed)
	if parts := scpLike.FindStringSubmatch(typed); parts != nil && !strings.Contains(typed, "://") {
		if !strings.HasPrefix(parts[3], "/") {
			parts[3] = "/~/" + parts[3]
		}
		typed = "ssh://" + parts[1] + parts[2] + parts[3]
	}
	u, err = url.Parse(typed)
	if err != nil || u.Hostname() == "" || (u.Scheme != "https" && u.Scheme != "http" && u.Scheme != "ssh") {
		return nil, "", fault.New(fault.Invalid, "that is not an HTTPS or SSH address; local paths and other transports are refused").
			Hint("write it like https://HOST/OWNER/REPO.git or git@HOST:OWNER/REPO.git; to bring in a local repository, push it")
	}
	u.Path, u.RawPath = strings.TrimRight(u.Path, "/"), ""
	if u.Path == "" || u.RawQuery != "" || u.Fragment != "" {
		return nil, "", fault.New(fault.Invalid, "the address must end in the path of a repository").Hint("copy the address that you would give to git clone")
	}
	password, hasPassword := u.User.Password()
	switch {
	case hasPassword:
		u.User = url.User(u.User.Username())
	case u.Scheme != "ssh":
		password, u.User = u.User.Username(), nil // hosts take a token in place of the name
	}
	return u, password, nil
}

// conversation is one run of a git service: it says which refs it has, then answers one request.
type conversation interface {
	io.Closer
	advertisement() io.Reader
	ask(ctx context.Context, request io.Reader) (io.Reader, error)
	// complaint hangs up, and returns what the host has said beside the protocol.
	complaint() string
}

func (r Remote) open(ctx context.Context, service string) (conversation, error) {
	if r.URL.Scheme == "ssh" {
		return r.openSSH(ctx, service)
	}
	return r.openHTTP(ctx, service)
}

func (r Remote) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := netguard.Dialer(r.AllowPrivate).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return netguard.Impatient(conn, maxSilence), nil
}

// explain makes a message of whatever went wrong with the host. What a host says may hold the password.
func (r Remote) explain(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if refused, ok := errors.AsType[*netguard.Error](err); ok {
		return fault.New(fault.Denied, "%s is refused: %v", r.URL.Host, refused).Hint("only an admin may name a loopback or private address")
	}
	if known, ok := errors.AsType[*fault.Error](err); ok {
		return known
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	return fault.New(fault.Conflict, "cannot talk to %s: %s", r.URL.Host, r.quote(err.Error())).Hint("check the address, and that the host is up; then try again")
}

// quote makes one short line of a host's words.
func (r Remote) quote(said string) string {
	if r.Password != "" {
		said = strings.NewReplacer(r.Password, "[password]", r.basicAuth(), "[password]").Replace(said)
	}
	said = strings.Join(strings.Fields(said), " ")
	if start := fmt.Sprintf("%.*s", maxExplanationShown, said); start != said {
		said = start + "…"
	}
	return text.Line(said)
}
