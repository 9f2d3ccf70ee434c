package egress

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/bailey-forge/bailey/internal/scrub"
)

// maxMessage bounds a WebSocket's message, which is held until it is whole.
const maxMessage = 16 << 20

// The bits of a frame's first two bytes (RFC 6455, section 5.2).
const (
	finalBit, extensionBits, controlBit = 0x80, 0x70, 0x08
	keyBit                              = 0x80
)

func isWebSocket(header http.Header) bool {
	return strings.EqualFold(header.Get("Upgrade"), "websocket")
}

var errWithdrawn = errors.New("the credential has been withdrawn")

// maskSocket masks the reply that opens a WebSocket, and all that the host sends after it. The socket ends once its credentials no longer stand.
func maskSocket(reply *http.Response, values *scrub.Set, stand func() bool) error {
	conn, upgraded := reply.Body.(io.ReadWriteCloser)
	if !upgraded || !isWebSocket(reply.Header) {
		return errUnreadable
	}
	maskHeader(reply.Header, values)
	reply.Status, reply.Body = "", &maskedSocket{ReadWriteCloser: conn, in: bufio.NewReader(conn), values: values, stand: stand}
	return nil
}

// maskedSocket masks whole messages, since a value may be split between frames. Stars keep each frame's length.
type maskedSocket struct {
	io.ReadWriteCloser
	in     *bufio.Reader
	values *scrub.Set
	stand  func() bool
	out    bytes.Buffer

	held     []frame // of the message that is not yet whole
	heldSize uint64
}

type frame struct{ head, payload []byte }

func (s *maskedSocket) Read(p []byte) (int, error) {
	for s.out.Len() == 0 {
		f, err := readFrame(s.in, maxMessage-min(s.heldSize, maxMessage))
		switch {
		case err != nil:
			return 0, err
		case !s.stand():
			return 0, errWithdrawn
		case f.head[0]&controlBit != 0: // it may come in the middle of a message
			s.release(f)
		case f.head[0]&finalBit != 0:
			s.release(append(s.held, f)...)
			s.held, s.heldSize = nil, 0
		default:
			const overhead = 64 // so that empty frames count too
			s.held, s.heldSize = append(s.held, f), s.heldSize+uint64(len(f.payload))+overhead
		}
	}
	return s.out.Read(p)
}

func (s *maskedSocket) Write(p []byte) (int, error) {
	if !s.stand() {
		return 0, errWithdrawn
	}
	return s.ReadWriteCloser.Write(p)
}

func (s *maskedSocket) release(frames ...frame) {
	var message strings.Builder
	for _, f := range frames {
		message.Write(f.payload)
	}
	masked := s.values.Replace(message.String(), "")
	for _, f := range frames {
		s.out.Write(f.head)
		s.out.WriteString(masked[:len(f.payload)])
		masked = masked[len(f.payload):]
	}
}

// readFrame refuses a frame that is encoded in any way, or that takes up all of the room.
func readFrame(in io.Reader, room uint64) (f frame, err error) {
	f.head = make([]byte, 2)
	if _, err := io.ReadFull(in, f.head); err != nil {
		return f, err
	}
	size := uint64(f.head[1] &^ keyBit)
	if more := map[uint64]int{126: 2, 127: 8}[size]; more > 0 {
		f.head, size = append(f.head, make([]byte, more)...), 0
		if _, err := io.ReadFull(in, f.head[2:]); err != nil {
			return f, err
		}
		for _, b := range f.head[2:] {
			size = size<<8 | uint64(b)
		}
	}
	if f.head[0]&extensionBits != 0 || f.head[1]&keyBit != 0 || size >= room {
		return f, errUnreadable
	}
	f.payload = make([]byte, size)
	_, err = io.ReadFull(in, f.payload)
	return f, err
}
