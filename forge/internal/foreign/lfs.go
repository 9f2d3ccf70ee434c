package foreign

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs/lfs"
)

const (
	lfsMediaType = "application/vnd.git-lfs+json"
	lfsBatchSize = 100 // as git-lfs asks, so every host takes it
	maxLFSAnswer = 4 << 20
	maxRedirects = 5
)

// errNoLFS is the answer of a host that stores no LFS objects.
var errNoLFS = errors.New("the host has no Git LFS")

// The messages of the Git LFS batch API.
type (
	lfsBatch struct {
		Operation string      `json:"operation,omitempty"`
		Objects   []lfsAnswer `json:"objects"`
	}
	lfsAnswer struct {
		lfs.Object
		Actions map[string]lfsAction `json:"actions,omitempty"`
		Error   *struct {
			Code    int    `json:"code"`
			Message string `json:"message"`
		} `json:"error,omitempty"`
	}
	lfsAction struct {
		Href   string            `json:"href"`
		Header map[string]string `json:"header"`
	}
)

// DownloadLarge gives receive the content of each object. It returns how many the host does not have.
func (r Remote) DownloadLarge(ctx context.Context, objects []lfs.Object, receive func(lfs.Object, io.Reader) error) (missing int, err error) {
	client := r.newLFSClient()
	defer client.http.CloseIdleConnections()
	return client.each(ctx, "download", objects, func(o lfs.Object, actions map[string]lfsAction) error {
		reply, err := client.send(ctx, http.MethodGet, actions["download"], nil, 0)
		if err != nil {
			return r.explain(ctx, err)
		}
		defer reply.Close()
		source := &watched{Reader: reply}
		if err = receive(o, source); err != nil && source.broke != nil {
			return r.explain(ctx, source.broke)
		}
		return err
	})
}

// uploadLarge sends the objects that the host lacks. It returns how many it still lacks, because it takes none or the store has none.
func (r Remote) uploadLarge(ctx context.Context, objects []lfs.Object, store lfs.Store) (missing int, err error) {
	client := r.newLFSClient()
	defer client.http.CloseIdleConnections()
	notHere := 0
	missing, err = client.each(ctx, "upload", objects, func(o lfs.Object, actions map[string]lfsAction) error {
		if _, wanted := actions["upload"]; !wanted {
			return nil
		}
		if size, admitted := store.Size(o.OID); !admitted || size != o.Size {
			notHere++
			return nil
		}
		content, err := store.Open(o.OID)
		if err != nil {
			return err
		}
		defer content.Close()
		return r.explain(ctx, client.upload(ctx, o, content, actions))
	})
	return missing + notHere, err
}

type lfsClient struct {
	Remote
	http *http.Client
}

func (r Remote) newLFSClient() lfsClient {
	return lfsClient{r, &http.Client{
		Transport: &http.Transport{DialContext: r.dial},
		// Hosts send a download on to a storage service, which must not get the credentials.
		CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
			if len(earlier) > maxRedirects || next.Method != earlier[0].Method {
				return http.ErrUseLastResponse
			}
			if !sameOrigin(next.URL, earlier[0].URL) {
				next.Header = http.Header{"User-Agent": {userAgent}}
			}
			return nil
		},
	}}
}

// each asks the host about the objects, and calls transfer for those that it does not call missing.
func (c lfsClient) each(ctx context.Context, operation string, objects []lfs.Object, transfer func(lfs.Object, map[string]lfsAction) error) (missing int, err error) {
	for batch := range slices.Chunk(objects, lfsBatchSize) {
		answers, err := c.ask(ctx, operation, batch)
		if errors.Is(err, errNoLFS) {
			return len(objects), nil
		}
		if err != nil {
			return 0, c.explain(ctx, err)
		}
		for _, o := range batch {
			answer, answered := answers[o.OID]
			switch {
			case !answered, answer.Error != nil && (answer.Error.Code == http.StatusNotFound || answer.Error.Code == http.StatusGone):
				missing++
			case answer.Error != nil:
				return 0, fault.New(fault.Conflict, "%s refused the LFS object %s: %s", c.URL.Host, o.OID, c.quote(answer.Error.Message)).
					Hint("mend that on the host, then try again")
			default:
				if err := transfer(o, answer.Actions); err != nil {
					return 0, err
				}
			}
		}
	}
	return missing, nil
}

func (c lfsClient) ask(ctx context.Context, operation string, objects []lfs.Object) (map[lfs.OID]lfsAnswer, error) {
	endpoint, err := c.endpoint(ctx, operation) // anew for each batch, since what SSH hands out expires
	if err != nil {
		return nil, err
	}
	endpoint.Href = strings.TrimSuffix(endpoint.Href, "/") + "/objects/batch"
	request := lfsBatch{Operation: operation}
	for _, o := range objects {
		request.Objects = append(request.Objects, lfsAnswer{Object: o})
	}
	reply, err := c.post(ctx, endpoint, request)
	if refused, ok := errors.AsType[*httpRefusal](err); ok && slices.Contains([]int{http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented}, refused.status) {
		return nil, errNoLFS
	}
	if err != nil {
		return nil, err
	}
	defer reply.Close()
	var answer lfsBatch
	if err := json.NewDecoder(io.LimitReader(reply, maxLFSAnswer)).Decode(&answer); err != nil {
		return nil, errors.Join(errors.New("its answer about LFS objects cannot be read"), err)
	}
	answers := map[lfs.OID]lfsAnswer{}
	for _, a := range answer.Objects {
		answers[a.OID] = a
	}
	return answers, nil
}

// endpoint finds the host's LFS server as git-lfs does, except that the repository's own .lfsconfig cannot choose one.
func (c lfsClient) endpoint(ctx context.Context, operation string) (endpoint lfsAction, err error) {
	if c.URL.Scheme != "ssh" {
		address := url.URL{Scheme: c.URL.Scheme, Host: c.URL.Host, Path: strings.TrimSuffix(c.URL.Path, ".git") + ".git/info/lfs"}
		return lfsAction{Href: address.String()}, nil
	}
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	talk, err := c.openSSH(ctx, "git-lfs-authenticate", operation)
	if fault.KindOf(err) == fault.Denied { // the same key has just been let in for git
		return endpoint, errNoLFS
	}
	if err != nil {
		return endpoint, err
	}
	defer talk.Close()
	err = json.NewDecoder(io.LimitReader(talk.advertisement(), maxLFSAnswer)).Decode(&endpoint)
	return endpoint, err
}

func (c lfsClient) upload(ctx context.Context, o lfs.Object, content io.Reader, actions map[string]lfsAction) error {
	reply, err := c.send(ctx, http.MethodPut, actions["upload"], content, o.Size)
	if err != nil {
		return err
	}
	reply.Close()
	verify, wanted := actions["verify"]
	if !wanted {
		return nil
	}
	if reply, err = c.post(ctx, verify, o); err != nil {
		return err
	}
	return reply.Close()
}

func (c lfsClient) post(ctx context.Context, to lfsAction, message any) (io.ReadCloser, error) {
	body, err := json.Marshal(message)
	if err != nil {
		return nil, err
	}
	return c.send(ctx, http.MethodPost, to, bytes.NewReader(body), int64(len(body)))
}

func (c lfsClient) send(ctx context.Context, method string, to lfsAction, body io.Reader, size int64) (io.ReadCloser, error) {
	if size == 0 {
		body = http.NoBody
	}
	request, err := http.NewRequestWithContext(ctx, method, to.Href, body)
	if err != nil {
		return nil, err
	}
	request.ContentLength = size
	request.Header.Set("User-Agent", userAgent)
	switch method {
	case http.MethodPost:
		request.Header.Set("Accept", lfsMediaType)
		request.Header.Set("Content-Type", lfsMediaType)
	case http.MethodPut:
		request.Header.Set("Content-Type", "application/octet-stream")
	}
	c.authorize(request)
	for name, value := range to.Header {
		request.Header.Set(name, value)
	}
	reply, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	if reply.StatusCode/100 != 2 {
		defer reply.Body.Close()
		return nil, &httpRefusal{reply.StatusCode, fault.New(fault.Conflict, "%s refused a transfer of LFS objects (%s)", c.URL.Host, c.describe(reply)).
			Hint("check that the credentials may use Git LFS there, and that its quota is not used up; then try again")}
	}
	return reply.Body, nil
}

type httpRefusal struct {
	status int
	cause  *fault.Error
}

func (e *httpRefusal) Error() string { return e.cause.Error() }
func (e *httpRefusal) Unwrap() error { return e.cause }
