package forge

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
	"github.com/bailey-forge/bailey/forge/internal/core"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/internal/fault"
)

const (
	lfsAuthenticate = "git-lfs-authenticate"
	// The prefix lets the Jailer find a ticket that someone commits with a trace of git-lfs.
	ticketScheme = "Ticket bailey_lfs_"
	// A ticket is good for twice as long as its holder is told, so that transfers which it has queued can start.
	ticketLife = time.Hour
)

var (
	lfsPermissions = map[string]access.Permission{"download": access.Read, "upload": access.Write}

	errLFSOperation = fault.New(fault.Invalid, "the LFS operation is neither download nor upload").Hint("use git-lfs as the client")
	errBadTicket    = fault.New(fault.Denied, "this ticket has expired, or is for another repository or operation").Hint("run the git command again")
)

func ticketLabel(repo, operation string) string {
	return "lfs " + operation + " " + strings.ToLower(repo)
}

// issueTicket answers git-lfs-authenticate. A ticket stands in for an SSH key over HTTP, for one
// operation on one repository's LFS objects. It is sealed, not stored, and worth no more than the key is.
func (f *Forge) issueTicket(ctx context.Context, credential core.Credential, words []string, out io.Writer) error {
	return f.attend(ctx, credential, lfsAuthenticate, func(ctx context.Context, call ops.Call) error {
		if len(words) < 3 || words[1] == "" || lfsPermissions[words[2]] == "" {
			return errLFSOperation
		}
		if err := call.Authorize(ctx, core.Need{Permission: lfsPermissions[words[2]], Repo: words[1]}); err != nil {
			return err
		}
		sealed, err := f.tickets.Seal(ticketLabel(call.Repo.Name, words[2]), fmt.Sprintln(call.Identity.Key, time.Now().Add(2*ticketLife).Unix()))
		if err != nil {
			return err
		}
		return json.NewEncoder(out).Encode(lfsAction{
			Href: lfsURL(f.HTTPURL(), call.Repo.Name), ExpiresIn: int(ticketLife.Seconds()),
			Header: lfsHeader{ticketScheme + base64.RawURLEncoding.EncodeToString(sealed)},
		})
	})
}

// lfsCredential takes a ticket, or whatever git over HTTP does.
func (f *Forge) lfsCredential(r *http.Request, repo, operation string) core.Credential {
	ticket, isTicket := strings.CutPrefix(r.Header.Get("Authorization"), ticketScheme)
	if !isTicket {
		return f.gitCredential(r)
	}
	// Whatever goes wrong here leaves a text that does not scan.
	name, _ := accounts.RepoName(repo)
	sealed, _ := base64.RawURLEncoding.DecodeString(ticket)
	opened, _ := f.tickets.Open(ticketLabel(name, operation), sealed)
	var fingerprint string
	var expires int64
	if _, err := fmt.Sscan(opened, &fingerprint, &expires); err != nil || time.Now().Unix() >= expires {
		return func(context.Context) (core.Identity, error) { return core.Identity{}, errBadTicket }
	}
	return f.core.KeyCredential(fingerprint)
}
