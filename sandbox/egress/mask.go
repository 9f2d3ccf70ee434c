package egress

import (
	"bufio"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/bailey-forge/bailey/internal/scrub"
)

// errUnreadable is a reply in which a credential could not be found.
var errUnreadable = errors.New("the reply cannot be read")

// askForReadable keeps a request from asking for a reply that could not be masked.
func askForReadable(header http.Header) {
	encoding := "identity"
	if httpguts.HeaderValuesContainsToken(header["Accept-Encoding"], "gzip") && header.Get("Range") == "" { // a part of it would not unpack
		encoding = "gzip"
	}
	header.Set("Accept-Encoding", encoding)
	header.Del("Sec-WebSocket-Extensions") // which would compress the messages
	if !isWebSocket(header) {
		header.Del("Upgrade")
		header.Del("Connection")
	}
}

// makeReadable unpacks a compressed reply, and refuses one in any other form.
func makeReadable(reply *http.Response) error {
	encoding := strings.ToLower(strings.Join(reply.Header.Values("Content-Encoding"), ","))
	switch {
	case encoding == "" || encoding == "identity" || reply.Body == http.NoBody:
		return nil
	case encoding != "gzip" && encoding != "x-gzip":
		return errUnreadable
	}
	unpacked, err := gzip.NewReader(bufio.NewReader(reply.Body))
	if err != nil {
		return errUnreadable
	}
	reply.Body, reply.ContentLength = struct {
		io.Reader
		io.Closer
	}{unpacked, reply.Body}, -1
	reply.Header.Del("Content-Encoding")
	reply.Header.Del("Content-Length")
	return nil
}

// maskedReply puts stars in the place of some values in all of a reply. The body keeps its length.
type maskedReply struct {
	http.ResponseWriter
	body scrub.Writer
}

func newMaskedReply(w http.ResponseWriter, values *scrub.Set) *maskedReply {
	return &maskedReply{w, scrub.Writer{To: w, Set: values}}
}

func (m *maskedReply) Unwrap() http.ResponseWriter { return m.ResponseWriter }

// WriteHeader is also called for each informational reply.
func (m *maskedReply) WriteHeader(status int) {
	maskHeader(m.Header(), m.body.Set)
	m.ResponseWriter.WriteHeader(status)
}

func (m *maskedReply) Write(p []byte) (int, error) { return m.body.Write(p) }

// finish is not reached if the reply breaks off, so the start of a value is never let out then.
func (m *maskedReply) finish() {
	_ = m.body.Close()                 // the client may have gone
	maskHeader(m.Header(), m.body.Set) // which now has the trailers
}

func maskHeader(header http.Header, values *scrub.Set) {
	for name, lines := range header {
		if values.HasInAnyCase(name) { // a name's case has been changed on the way
			delete(header, name)
		}
		for i, line := range lines {
			lines[i] = values.Replace(line, "")
		}
	}
}
