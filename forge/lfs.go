package forge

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

	"github.com/labstack/echo/v4"

	"github.com/bailey-forge/bailey/forge/internal/core"
	"github.com/bailey-forge/bailey/forge/internal/gitwire"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs/lfs"
)

const (
	lfsPath         = "/info/lfs"
	lfsMediaType    = "application/vnd.git-lfs+json"
	maxBatchBytes   = 1 << 20
	maxBatchObjects = 1000 // the client asks for 100 at a time
)

// The messages of the Git LFS batch API.
type (
	lfsBatch struct {
		Operation string      `json:"operation,omitempty"`
		HashAlgo  string      `json:"hash_algo,omitempty"`
		Objects   []lfsObject `json:"objects"`
	}
	lfsObject struct {
		OID           string               `json:"oid"`
		Size          int64                `json:"size"`
		Authenticated bool                 `json:"authenticated,omitempty"`
		Actions       map[string]lfsAction `json:"actions,omitempty"`
		Error         *lfsError            `json:"error,omitempty"`
	}
	lfsAction struct {
		Href      string    `json:"href"`
		Header    lfsHeader `json:"header"`
		ExpiresIn int       `json:"expires_in,omitempty"`
	}
	lfsHeader struct {
		Authorization string `json:",omitempty"`
	}
	lfsError struct {
		Code    int    `json:"code,omitempty"`
		Message string `json:"message"`
	}
)

func lfsURL(base, repo string) string { return base + "/" + repo + ".git" + lfsPath }

func (f *Forge) lfsRoutes(e *echo.Echo, repo string) {
	e.POST(repo+lfsPath+"/objects/batch", f.lfsHandler(lfsExchange.batch))
	e.GET(repo+lfsPath+"/objects/:oid", f.lfsHandler(lfsExchange.download))
	e.PUT(repo+lfsPath+"/objects/:oid", f.lfsHandler(lfsExchange.upload))
	e.Any(repo+lfsPath+"/locks*", f.lfsHandler(func(lfsExchange) error {
		return fault.New(fault.NotFound, "the forge has no file locks").Hint("`place conflicts` shows who else changes a file")
	}))
}

type lfsExchange struct {
	forge     *Forge
	w         http.ResponseWriter
	r         *http.Request
	repo, oid string
}

func (f *Forge) lfsHandler(serve func(lfsExchange) error) echo.HandlerFunc {
	return func(c echo.Context) error {
		x := lfsExchange{forge: f, w: c.Response().Writer, r: c.Request(), oid: c.Param("oid")}
		x.repo = strings.TrimSuffix(c.Param("first")+"/"+c.Param("second"), "/")
		x.w.Header().Set("Cache-Control", "no-store")
		if err := serve(x); err != nil {
			x.answer(statusOf(x.w, "Basic", err), lfsErrorOf(err))
		}
		return nil
	}
}

func lfsErrorOf(err error) *lfsError {
	status, refusal := Explain(err)
	return &lfsError{status, jailer.Mask(refusal.Error())}
}

func (x lfsExchange) answer(status int, body any) {
	x.w.Header().Set("Content-Type", lfsMediaType)
	x.w.WriteHeader(status)
	_ = json.NewEncoder(x.w).Encode(body) // fails only if the client has gone
}

func (x lfsExchange) attend(operation string, work func(context.Context, *core.Call) error) error {
	permission, known := lfsPermissions[operation]
	if !known {
		return errLFSOperation
	}
	return x.forge.attend(x.r.Context(), x.forge.lfsCredential(x.r, x.repo, operation), "git-lfs-"+operation, func(ctx context.Context, call ops.Call) error {
		err := call.Authorize(ctx, core.Need{Permission: permission, Repo: "/" + x.repo})
		if kind := fault.KindOf(err); call.Account.Name == "" && (kind == fault.Denied || kind == fault.NotFound) {
			return errSignInForGit
		} else if err != nil {
			return err
		}
		return work(ctx, call.Call)
	})
}

func (x lfsExchange) batch() error {
	var asked lfsBatch
	if err := json.NewDecoder(io.LimitReader(x.r.Body, maxBatchBytes)).Decode(&asked); err != nil || len(asked.Objects) > maxBatchObjects {
		return fault.New(fault.Invalid, "this is not a batch of at most %d LFS objects", maxBatchObjects).Hint("use git-lfs, with its default lfs.transfer.batchSize")
	}
	if cmp.Or(asked.HashAlgo, "sha256") != "sha256" {
		return fault.New(fault.Conflict, "the forge names LFS objects only by sha256").Hint("use git-lfs as the client")
	}
	return x.attend(asked.Operation, func(ctx context.Context, call *core.Call) error {
		if asked.Operation == "download" {
			fetchFromHome(ctx, call.Repo, asked.Objects)
		}
		answer, incoming := lfsBatch{Objects: []lfsObject{}}, int64(0)
		for _, o := range asked.Objects {
			o, err := x.offer(call.Repo, asked.Operation, lfsObject{OID: o.OID, Size: o.Size})
			if err != nil {
				o.Error = lfsErrorOf(err)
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

// fetchFromHome has a follower sync, if it is asked for an object that it still wants.
func fetchFromHome(ctx context.Context, repo *core.Repo, asked []lfsObject) {
	follower := repo.Follower()
	if follower != nil && slices.ContainsFunc(asked, func(o lfsObject) bool {
		oid, err := lfs.ParseOID(o.OID)
		return err == nil && repo.Git.LFS().Wants(oid)
	}) {
		_ = follower.Sync(ctx, false) // the answer says which are still missing
	}
}

func noLargeObject(repo *core.Repo) error {
	if !repo.Follows() {
		return fault.New(fault.NotFound, "the repository has no such LFS object").
			Hint("it is readable once a promoted push points to it; whoever has it can send it with `git lfs push --all origin`")
	}
	return fault.New(fault.NotFound, "this forge has no such LFS object, and did not get it from the repository's home, %s", repo.Git.Snapshot().Home().Peer).
		Hint("`repo sync %s` says if the home cannot be reached; if it lacks the object too, whoever has it can send it with `git lfs push --all origin`", repo.Name)
}

// offer says where to transfer an object. One that needs no upload gets no action.
func (x lfsExchange) offer(repo *core.Repo, operation string, o lfsObject) (lfsObject, error) {
	oid, err := lfs.ParseOID(o.OID)
	if err != nil {
		return o, err
	}
	switch _, admitted := repo.Git.LFS().Size(oid); {
	case operation == "download" && !admitted:
		return o, noLargeObject(repo)
	case operation == "upload" && admitted:
		return o, nil
	case operation == "upload":
		if err := repo.Jailer.LFS.CheckSize(o.Size); err != nil {
			return o, err
		}
	}
	scheme, _, _ := strings.Cut(x.forge.HTTPURL(), "://")
	header := lfsHeader{x.r.Header.Get("Authorization")}
	href := lfsURL(cmp.Or(x.forge.config.URL, scheme+"://"+x.r.Host), repo.Name) + "/objects/" + o.OID
	o.Authenticated, o.Actions = header.Authorization != "", map[string]lfsAction{operation: {Href: href, Header: header}}
	return o, nil
}

func (x lfsExchange) download() error {
	return x.attend("download", func(_ context.Context, call *core.Call) error {
		oid, err := lfs.ParseOID(x.oid)
		if err != nil {
			return err
		}
		file, err := call.Repo.Git.LFS().Open(oid)
		if errors.Is(err, fs.ErrNotExist) {
			return noLargeObject(call.Repo)
		} else if err != nil {
			return err
		}
		defer file.Close()
		x.w.Header().Set("Content-Type", "application/octet-stream")
		http.ServeContent(x.w, x.r, "", time.Time{}, file)
		return nil
	})
}

func (x lfsExchange) upload() error {
	return x.attend("upload", func(ctx context.Context, call *core.Call) error {
		oid, err := lfs.ParseOID(x.oid)
		if err != nil {
			return err
		} else if x.r.ContentLength < 0 {
			return fault.New(fault.Invalid, "the upload has no Content-Length").Hint("use git-lfs as the client")
		}
		return x.forge.lanes.transfer(ctx, gitwire.ClientBody{Body: x.r.Body}, func(content io.Reader) error {
			return call.Repo.Jailer.LFS.Upload(ctx, call.Account.Name, oid, x.r.ContentLength, content)
		})
	})
}
