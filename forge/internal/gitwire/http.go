package gitwire

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
)

const maxFetchRequest = 16 << 20 // about 300,000 wanted refs

// BeginAdvertisement writes what gitprotocol-http(5) puts before a service's refs.
func BeginAdvertisement(w http.ResponseWriter, service string, version int) {
	w.Header().Set("Content-Type", "application/x-"+service+"-advertisement")
	if line := "# service=" + service + "\n"; service == ReceivePack || version != 2 {
		fmt.Fprintf(w, "%04x%s0000", len(line)+4, line)
	}
}

// RequestBody undoes the compression that git gives a long request.
func RequestBody(r *http.Request) (io.Reader, error) {
	switch strings.ToLower(r.Header.Get("Content-Encoding")) {
	case "", "identity":
		return ClientBody{r.Body}, nil
	case "gzip", "x-gzip":
		unzipped, err := gzip.NewReader(r.Body)
		if err != nil {
			return nil, brokenBody(err)
		}
		return ClientBody{unzipped}, nil
	}
	return nil, fault.New(fault.Invalid, "the request's Content-Encoding is not gzip").Hint("send it with gzip, or as it is")
}

// ReadFetchRequest reads all of a request, since package http reads no more once it has answered.
func ReadFetchRequest(body io.Reader) (io.Reader, error) {
	request, err := io.ReadAll(io.LimitReader(body, maxFetchRequest+1))
	if err == nil && len(request) > maxFetchRequest {
		err = fault.New(fault.Limit, "the request is past the limit of %d MiB", maxFetchRequest>>20).Hint("fetch fewer refs at once, or fetch over SSH")
	}
	return bytes.NewReader(request), err
}

// ClientBody keeps a body that breaks off from being logged as a failure of the forge.
type ClientBody struct{ Body io.Reader }

func (c ClientBody) Read(p []byte) (int, error) {
	n, err := c.Body.Read(p)
	if err != nil && !errors.Is(err, io.EOF) && fault.KindOf(err) == fault.Internal {
		err = brokenBody(err)
	}
	return n, err
}

func brokenBody(err error) error {
	return fault.New(fault.Invalid, "the request's body is damaged or cut short: %v", err).Hint("try again")
}
