// Package gitwire speaks git's protocols, as gitprotocol-pack(5) and gitprotocol-v2(5) describe them.
//
// Refs are advertised from a snapshot in memory, so a reader never sees half of a transaction, and
// a poll starts no process. Only negotiation and packing are left to `git upload-pack`.
// Nothing here knows who is calling, or over which transport.
package gitwire

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
)

const (
	lengthSize = 4
	maxPacket  = 65520
	// maxRequest is far above the hundreds of thousands of refs that a push or fetch can name.
	maxRequest = 64 << 20
	maxPackets = 1 << 20

	flushPacket = "0000"
	agent       = "agent=bailey"
	format      = "object-format=sha1"
)

func protocolError(problem string) error {
	return fault.New(fault.Invalid, "git protocol error: %s", problem).Hint("use git 2.18 or later, and try again")
}

// readSection reads packets up to a flush. It returns their payloads without the line ending, and the
// packets as they came. A version 2 delimiter is left out of the payloads. A client that says
// nothing more gives io.EOF. Each packet is kept apart, since one growing buffer takes five times the room.
func readSection(r *bufio.Reader) (lines, packets []string, err error) {
	var buffer []byte
	for size := 0; ; size += len(buffer) {
		buffer = slices.Grow(buffer[:0], lengthSize)[:lengthSize]
		if _, err := io.ReadFull(r, buffer); err == io.EOF && size == 0 {
			return nil, nil, io.EOF
		} else if err != nil {
			return nil, nil, cutShort(err)
		}
		length, err := strconv.ParseUint(string(buffer), 16, 16)
		switch {
		case err != nil || length == 2 || length == 3 || length > maxPacket:
			return nil, nil, protocolError("a packet has a bad length")
		case size+int(length) > maxRequest || len(packets) > maxPackets:
			return nil, nil, fault.New(fault.Limit, "the request is past the limit of %d MiB or %d lines", maxRequest>>20, maxPackets).
				Hint("name fewer refs at once")
		case length == 0:
			return payloads(packets), append(packets, flushPacket), nil
		case length > lengthSize:
			buffer = slices.Grow(buffer, int(length))[:length]
			if _, err := io.ReadFull(r, buffer[lengthSize:]); err != nil {
				return nil, nil, cutShort(err)
			}
		}
		packets = append(packets, string(buffer))
	}
}

func payloads(packets []string) (lines []string) {
	for _, p := range packets {
		if len(p) > lengthSize {
			lines = append(lines, strings.TrimSuffix(p[lengthSize:], "\n"))
		}
	}
	return lines
}

func cutShort(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return protocolError("the request is cut short")
	}
	return err
}

func packet(payload string) string { return fmt.Sprintf("%04x%s", len(payload)+lengthSize, payload) }

// writer buffers packets, so that an answer leaves in as few writes as possible. Its errors show at flush.
type writer struct{ *bufio.Writer }

func newWriter(w io.Writer) writer { return writer{bufio.NewWriterSize(w, 8<<10)} }

func (w writer) line(text string) { _, _ = w.WriteString(packet(text + "\n")) }

// band sends data of any length on a side band.
func (w writer) band(band, data string) (err error) {
	for len(data) > 0 && err == nil {
		n := min(len(data), maxPacket-lengthSize-len(band))
		_, err = w.WriteString(packet(band + data[:n]))
		data = data[n:]
	}
	return err
}

// flush ends a section, and sends it.
func (w writer) flush() error {
	_, _ = w.WriteString(flushPacket)
	return w.Flush()
}

// Version reads a client's GIT_PROTOCOL. Version 1 is answered as version 0, which git allows.
func Version(gitProtocol string) int {
	for parameter := range strings.SplitSeq(gitProtocol, ":") {
		if parameter == "version=2" {
			return 2
		}
	}
	return 0
}
