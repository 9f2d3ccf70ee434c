package lfsapi

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/githttp"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/internal/fault"
)

const (
	// Authenticate is the command with which git-lfs asks for a ticket over SSH.
	Authenticate = "git-lfs-authenticate"
	// The prefix lets the Jailer find a ticket that someone commits with a trace of git-lfs.
	ticketScheme = "Ticket bailey_lfs_"
	// A ticket is good for twice as long as its holder is told, so that transfers which it has queued can start.
	ticketLife = time.Hour
)

var (
	permissions = map[string]access.Permission{"download": access.Read, "upload": access.Write}

	errOperation = fault.New(fault.Invalid, "the LFS operation is neither download nor upload").Hint("use git-lfs as the client")
	errBadTicket = fault.New(fault.Denied, "this ticket has expired, or is for another repository or operation").Hint("run the git command again")
)

func ticketLabel(repo, operation string) string {
	return "lfs " + operation + " " + strings.ToLower(repo)
}

// IssueTicket answers git-lfs-authenticate. A ticket stands in for an SSH key over HTTP, for one
// operation on one repository's LFS objects. It is sealed, not stored, and worth no more than the key is.
func (s *Server) IssueTicket(ctx context.Context, credential host.Credential, words []string, out io.Writer) error {
	return s.calls.Do(ctx, credential, Authenticate, func(ctx context.Context, call *host.Call) error {
		if len(words) < 3 || words[1] == "" || permissions[words[2]] == "" {
			return errOperation
		}
		if err := call.Authorize(ctx, host.Need{Permission: permissions[words[2]], Repo: words[1]}); err != nil {
			return err
		}
		sealed, err := s.tickets.Seal(ticketLabel(call.Repo.Name, words[2]), fmt.Sprintln(call.Identity.Key, time.Now().Add(2*ticketLife).Unix()))
		if err != nil {
			return err
		}
		return json.NewEncoder(out).Encode(action{
			Href: lfsURL(s.url, call.Repo.Name), ExpiresIn: int(ticketLife.Seconds()),
			Header: authHeader{ticketScheme + base64.RawURLEncoding.EncodeToString(sealed)},
		})
	})
}

// credential takes a ticket, or whatever git over HTTP does.
func (s *Server) credential(r *http.Request, repo, operation string) host.Credential {
	ticket, isTicket := strings.CutPrefix(r.Header.Get("Authorization"), ticketScheme)
	if !isTicket {
		return githttp.Credential(s.calls.Credentials, r)
	}
	// Any failure here leaves a text that the scan below refuses.
	name, _ := accounts.RepoName(repo)
	sealed, _ := base64.RawURLEncoding.DecodeString(ticket)
	opened, _ := s.tickets.Open(ticketLabel(name, operation), sealed)
	var fingerprint string
	var expires int64
	if _, err := fmt.Sscan(opened, &fingerprint, &expires); err != nil || time.Now().Unix() >= expires {
		return func(context.Context) (host.Identity, error) { return host.Identity{}, errBadTicket }
	}
	return s.calls.KeyCredential(fingerprint)
}
