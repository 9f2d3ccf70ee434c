// Package lfsapi serves the Git LFS batch API, and the tickets with which an SSH key reaches it.
package lfsapi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/admission"
	"github.com/bailey-forge/bailey/forge/internal/dispatch"
	"github.com/bailey-forge/bailey/forge/internal/githttp"
	"github.com/bailey-forge/bailey/forge/internal/gitwire"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/httpd"
	"github.com/bailey-forge/bailey/forge/internal/vault"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs/lfs"
	"github.com/labstack/echo/v4"
)

const (
	lfsPath         = "/info/lfs"
	mediaType       = "application/vnd.git-lfs+json"
	maxBatchBytes   = 1 << 20
	maxBatchObjects = 1000 // the client asks for 100 at a time
)

// The messages of the Git LFS batch API.
type (
	batchMessage struct {
		Operation string   `json:"operation,omitempty"`
		HashAlgo  string   `json:"hash_algo,omitempty"`
		Objects   []object `json:"objects"`
	}
	object struct {
		OID           string            `json:"oid"`
		Size          int64             `json:"size"`
		Authenticated bool              `json:"authenticated,omitempty"`
		Actions       map[string]action `json:"actions,omitempty"`
		Error         *problem          `json:"error,omitempty"`
	}
	action struct {
		Href      string     `json:"href"`
		Header    authHeader `json:"header"`
		ExpiresIn int        `json:"expires_in,omitempty"`
	}
	authHeader struct {
		Authorization string `json:",omitempty"`
	}
	problem struct {
		Code    int    `json:"code,omitempty"`
		Message string `json:"message"`
	}
)

func lfsURL(base, repo string) string { return base + "/" + repo + ".git" + lfsPath }

// Server serves the LFS objects of all repositories.
type Server struct {
	calls     *dispatch.Dispatcher
	sync      func(context.Context, *host.Repo) error // with a followed repository's home
	url       string
	pinnedURL bool
	tickets   *vault.Vault
}

// New serves at url. Unless that is pinned by the operator, links lead to the host that the client has asked for.
func New(calls *dispatch.Dispatcher, sync func(context.Context, *host.Repo) error, url string, pinned bool) *Server {
	return &Server{calls: calls, sync: sync, url: url, pinnedURL: pinned, tickets: vault.Fleeting()}
}

// Routes adds the LFS routes to each repository.
func (s *Server) Routes(e *echo.Echo) {
	for _, repo := range githttp.RepoPaths {
		e.POST(repo+lfsPath+"/objects/batch", s.handler(exchange.batch))
		e.GET(repo+lfsPath+"/objects/:oid", s.handler(exchange.download))
		e.PUT(repo+lfsPath+"/objects/:oid", s.handler(exchange.upload))
		e.Any(repo+lfsPath+"/locks*", s.handler(func(exchange) error {
			return fault.New(fault.NotFound, "the forge has no file locks").Hint("`place conflicts` shows who else changes a file")
		}))
	}
}

type exchange struct {
	server    *Server
	w         http.ResponseWriter
	r         *http.Request
	repo, oid string
}

func (s *Server) handler(serve func(exchange) error) echo.HandlerFunc {
	return func(c echo.Context) error {
		x := exchange{server: s, w: c.Response().Writer, r: c.Request(), oid: c.Param("oid")}
		x.repo = strings.TrimSuffix(c.Param("first")+"/"+c.Param("second"), "/")
		x.w.Header().Set("Cache-Control", "no-store")
		if err := serve(x); err != nil {
			x.answer(httpd.Status(x.w, "Basic", err), problemOf(err))
		}
		return nil
	}
}

func problemOf(err error) *problem {
	status, refusal := httpd.Explain(err)
	return &problem{status, jailer.Mask(refusal.Error())}
}

func (x exchange) answer(status int, body any) {
	x.w.Header().Set("Content-Type", mediaType)
	x.w.WriteHeader(status)
	_ = json.NewEncoder(x.w).Encode(body) // fails only if the client has gone
}

// call runs work once the client has been found to have the operation's permission.
func (x exchange) call(operation string, work func(context.Context, *host.Call) error) error {
	permission, known := permissions[operation]
	if !known {
		return errOperation
	}
	return x.server.calls.Do(x.r.Context(), x.server.credential(x.r, x.repo, operation), "git-lfs-"+operation, func(ctx context.Context, call *host.Call) error {
		if operation == "download" { // it may wait for the repository's home, or for a slow client
			defer admission.ReleaseSoon(ctx).Stop()
		}
		if err := githttp.Authorize(ctx, call, permission, "/"+x.repo); err != nil {
			return err
		}
		return work(ctx, call)
	})
}

func (x exchange) batch() error {
	var asked batchMessage
	if err := json.NewDecoder(io.LimitReader(x.r.Body, maxBatchBytes)).Decode(&asked); err != nil || len(asked.Objects) > maxBatchObjects {
		return fault.New(fault.Invalid, "this is not a batch of at most %d LFS objects", maxBatchObjects).Hint("use git-lfs, with its default lfs.transfer.batchSize")
	}
	if cmp.Or(asked.HashAlgo, "sha256") != "sha256" {
		return fault.New(fault.Conflict, "the forge names LFS objects only by sha256").Hint("use git-lfs as the client")
	}
	return x.call(asked.Operation, func(ctx context.Context, call *host.Call) error {
		if asked.Operation == "download" {
			x.server.fetchMissing(ctx, call.Repo, asked.Objects)
		}
		answer, incoming := batchMessage{Objects: []object{}}, int64(0)
		for _, o := range asked.Objects {
			o, err := x.offer(call.Repo, asked.Operation, object{OID: o.OID, Size: o.Size})
			if err != nil {
				o.Error = problemOf(err)
			}
			if _, uploads := o.Actions["upload"]; uploads {
				incoming += o.Size
			}
			answer.Objects = append(answer.Objects, o)
		}
		if err := call.Repo.Jailer.Quota.Fits(incoming); incoming > 0 && err != nil {
			return err
		}
		x.answer(http.StatusOK, answer)
		return nil
	})
}

// fetchMissing has a follower sync, if it is asked for an object that it does not have yet.
func (s *Server) fetchMissing(ctx context.Context, repo *host.Repo, asked []object) {
	if repo.Follows() && slices.ContainsFunc(asked, func(o object) bool {
		oid, err := lfs.ParseOID(o.OID)
		return err == nil && repo.Git.LFS().Wants(oid)
	}) {
		_ = s.sync(ctx, repo) // the answer says which are still missing
	}
}

func noSuchObject(repo *host.Repo) error {
	if !repo.Follows() {
		return fault.New(fault.NotFound, "the repository has no such LFS object").
			Hint("it is readable once a promoted push points to it; whoever has it can send it with `git lfs push --all origin`")
	}
	return fault.New(fault.NotFound, "this forge has no such LFS object, and did not get it from the repository's home, %s", repo.Git.Snapshot().Home().Peer).
		Hint("`repo sync %s` says if the home cannot be reached; if it lacks the object too, whoever has it can send it with `git lfs push --all origin`", repo.Name)
}

// offer says where to transfer an object. One that needs no upload gets no action.
func (x exchange) offer(repo *host.Repo, operation string, o object) (object, error) {
	oid, err := lfs.ParseOID(o.OID)
	if err != nil {
		return o, err
	}
	switch _, admitted := repo.Git.LFS().Size(oid); {
	case operation == "download" && !admitted:
		return o, noSuchObject(repo)
	case operation == "upload" && admitted:
		return o, nil
	case operation == "upload":
		if err := repo.Jailer.LFS.CheckSize(o.Size); err != nil {
			return o, err
		}
	}
	base := x.server.url
	if scheme, _, _ := strings.Cut(base, "://"); !x.server.pinnedURL {
		base = scheme + "://" + x.r.Host
	}
	header := authHeader{x.r.Header.Get("Authorization")}
	href := lfsURL(base, repo.Name) + "/objects/" + o.OID
	o.Authenticated, o.Actions = header.Authorization != "", map[string]action{operation: {Href: href, Header: header}}
	return o, nil
}

func (x exchange) download() error {
	return x.call("download", func(_ context.Context, call *host.Call) error {
		oid, err := lfs.ParseOID(x.oid)
		if err != nil {
			return err
		}
		file, err := call.Repo.Git.LFS().Open(oid)
		if errors.Is(err, fs.ErrNotExist) {
			return noSuchObject(call.Repo)
		} else if err != nil {
			return err
		}
		defer file.Close()
		x.w.Header().Set("Content-Type", "application/octet-stream")
		http.ServeContent(x.w, x.r, "", time.Time{}, file)
		return nil
	})
}

func (x exchange) upload() error {
	return x.call("upload", func(ctx context.Context, call *host.Call) error {
		oid, err := lfs.ParseOID(x.oid)
		if err != nil {
			return err
		} else if x.r.ContentLength < 0 {
			return fault.New(fault.Invalid, "the upload has no Content-Length").Hint("use git-lfs as the client")
		}
		return admission.Transfer(ctx, gitwire.ClientBody{Body: x.r.Body}, func(content io.Reader) error {
			return call.Repo.Jailer.LFS.Upload(ctx, call.Account.Name, oid, x.r.ContentLength, content)
		})
	})
}
