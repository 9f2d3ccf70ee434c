// Package origin is the forge as git in a sandbox sees it: fetches and LFS downloads over HTTP, with no sign-in and no push.
package origin

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"regexp"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/gitwire"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs/lfs"
)

const (
	maxRequests   = 8 // at once, from all the sandboxes of one repository
	maxBatchBytes = 1 << 20
)

var errPush = fault.New(fault.Denied, "a run does not push, and neither does a check").
	Hint("commit your work, or just leave it in /place: when the command exits with 0, the forge signs it and delivers it to the run's Place")

// Open finds a repository that the sandboxes may read, and holds it open until done.
type Open func(ctx context.Context, name string) (repo gitwire.Source, done func(), err error)

type handler struct {
	open  Open
	log   *slog.Logger
	turns chan struct{}
}

// Handler serves the sandboxes of one repository.
func Handler(open Open, log *slog.Logger) http.Handler {
	return handler{open, log, make(chan struct{}, maxRequests)}
}

var route = regexp.MustCompile(`^(/.+?)/(info/refs|git-upload-pack|git-receive-pack|info/lfs/objects/(\w+))$`)

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	select {
	case h.turns <- struct{}{}:
		defer func() { <-h.turns }()
	case <-r.Context().Done():
		return
	}
	switch err := h.serve(w, r); fault.KindOf(err) {
	case fault.NotFound:
		http.Error(w, err.Error(), http.StatusNotFound)
	case fault.Internal:
		if err != nil && r.Context().Err() == nil {
			h.log.Error("a sandbox's fetch failed", "error", err)
			http.Error(w, "the forge failed; try again", http.StatusInternalServerError)
		}
	default:
		http.Error(w, err.Error(), http.StatusForbidden)
	}
}

func (h handler) serve(w http.ResponseWriter, r *http.Request) error {
	found := route.FindStringSubmatch(r.URL.Path)
	if found == nil {
		return fault.New(fault.NotFound, "origin serves only git's fetches and LFS downloads").Hint("use the bailey command for all else")
	}
	name, action, large := found[1], found[2], found[3]
	if action == "git-receive-pack" || r.URL.Query().Get("service") == "git-receive-pack" {
		return errPush
	}
	repo, done, err := h.open(r.Context(), name)
	if err != nil {
		return err
	}
	defer done()
	switch version := gitwire.Version(r.Header.Get("Git-Protocol")); {
	case large == "batch":
		return offerLarge(w, r, name)
	case large != "":
		return sendLarge(w, r, repo.LFS(), large)
	case action == "info/refs":
		gitwire.BeginAdvertisement(w, "git-upload-pack", version)
		return gitwire.AdvertiseFetch(w, repo, version)
	default:
		body, err := gitwire.RequestBody(r)
		if err != nil {
			return err
		}
		request, err := gitwire.ReadFetchRequest(body)
		if err != nil {
			return err
		}
		w.Header().Set("Content-Type", "application/x-git-upload-pack-result")
		err = gitwire.Fetch(r.Context(), repo, version, true, request, w)
		if fault.KindOf(err) == fault.Invalid { // git has told the client, and more words would garble that
			return nil
		}
		return err
	}
}

// offerLarge answers git-lfs, which a command may run itself.
func offerLarge(w http.ResponseWriter, r *http.Request, repo string) error {
	type action struct {
		Href string `json:"href"`
	}
	var batch struct {
		Operation string `json:"operation,omitempty"`
		Objects   []struct {
			OID     string            `json:"oid"`
			Size    int64             `json:"size"`
			Actions map[string]action `json:"actions"`
		} `json:"objects"`
	}
	if json.NewDecoder(io.LimitReader(r.Body, maxBatchBytes)).Decode(&batch) != nil || batch.Operation != "download" {
		return errPush
	}
	for i, o := range batch.Objects {
		batch.Objects[i].Actions = map[string]action{"download": {"http://" + r.Host + repo + "/info/lfs/objects/" + o.OID}}
	}
	batch.Operation = ""
	w.Header().Set("Content-Type", "application/vnd.git-lfs+json")
	return json.NewEncoder(w).Encode(batch)
}

func sendLarge(w http.ResponseWriter, r *http.Request, store lfs.Store, digits string) error {
	oid, err := lfs.ParseOID(digits)
	if err != nil {
		return err
	}
	file, err := store.Open(oid)
	if errors.Is(err, fs.ErrNotExist) {
		return fault.New(fault.NotFound, "the repository has no such LFS object").Hint("whoever has it can send it with `git lfs push --all origin`")
	} else if err != nil {
		return err
	}
	defer file.Close()
	w.Header().Set("Content-Type", "application/octet-stream")
	http.ServeContent(w, r, "", time.Time{}, file)
	return nil
}
