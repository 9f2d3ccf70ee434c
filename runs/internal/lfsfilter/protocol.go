package lfsfilter

import (
	"bufio"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
)

func (f filter) serve(in io.Reader, out *bufio.Writer) error {
	packets, encoder := pktline.NewScanner(in), pktline.NewEncoder(out)
	say := func(lines ...string) error {
		return errors.Join(encoder.EncodeString(lines...), encoder.Flush(), out.Flush())
	}
	for _, answer := range [][]string{{"git-filter-server\n", "version=2\n"}, {"capability=clean\n", "capability=smudge\n"}} {
		readLines(packets)
		if err := say(answer...); err != nil {
			return err
		}
	}
	for request := readLines(packets); len(request) > 1; request = readLines(packets) {
		var result io.ReadCloser
		var err error
		if content := (&section{packets: packets}); slices.Contains(request, "command=clean") {
			result, err = f.clean(content)
		} else {
			result, err = f.smudge(strings.TrimPrefix(request[1], "pathname="), content)
		}
		if err != nil {
			return err
		}
		if err := say("status=success\n"); err != nil {
			return err
		}
		for buffer := make([]byte, 32<<10); err == nil; {
			var n int
			if n, err = result.Read(buffer); n > 0 {
				if writeErr := encoder.Encode(buffer[:n]); writeErr != nil {
					err = writeErr
				}
			}
		}
		if result.Close(); !errors.Is(err, io.EOF) {
			return err
		}
		if err := errors.Join(say(), say()); err != nil { // the end of the content, and no change of the status
			return err
		}
	}
	return packets.Err()
}

func readLines(packets *pktline.Scanner) (lines []string) {
	for packets.Scan() && len(packets.Bytes()) > 0 {
		lines = append(lines, strings.TrimSuffix(string(packets.Bytes()), "\n"))
	}
	return lines
}

// section reads the packets up to the next flush.
type section struct {
	packets *pktline.Scanner
	unread  []byte
	ended   bool
}

func (s *section) Read(p []byte) (int, error) {
	if len(s.unread) == 0 && !s.ended {
		if !s.packets.Scan() {
			return 0, io.ErrUnexpectedEOF
		}
		s.unread = s.packets.Bytes()
		s.ended = len(s.unread) == 0
	}
	if s.ended {
		return 0, io.EOF
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}
