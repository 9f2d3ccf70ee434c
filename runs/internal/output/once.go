package output

import (
	"bufio"
	"bytes"
	"hash/maphash"
	"io"
)

// maxRemembered bounds the memory of a [Once]. Lines past it show again.
const maxRemembered = 250_000

var seed = maphash.MakeSeed()

// Once drops the lines that a replay prints again: each as often as it was printed before.
// It takes whole lines, as from a [Masker].
type Once struct {
	To io.Writer

	earlier map[uint64]int
	begun   []byte // the last line printed before, if it has no end
}

// Remember reads what was printed before, or its next part.
func (o *Once) Remember(r io.Reader) error {
	if o.earlier == nil {
		o.earlier = map[uint64]int{}
	}
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, 2*maxHeld)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if line := firstLine(data); len(line) < len(data) || atEOF || len(line) >= maxHeld {
			return len(line), line, nil
		}
		return 0, nil, nil
	})
	for lines.Scan() && len(lines.Bytes()) > 0 && len(o.earlier) < maxRemembered {
		if o.begun = append(o.begun, lines.Bytes()...); bytes.ContainsAny(lines.Bytes(), "\r\n") || len(o.begun) >= maxHeld {
			o.earlier[maphash.Bytes(seed, o.begun)]++
			o.begun = o.begun[:0]
		}
	}
	return lines.Err()
}

func (o *Once) Write(p []byte) (int, error) {
	var fresh []byte
	rest := p
	for len(rest) > 0 && len(o.earlier)+len(o.begun) > 0 {
		line := firstLine(rest)
		rest = rest[len(line):]
		switch hash := maphash.Bytes(seed, line); o.earlier[hash] {
		case 0:
			fresh, o.begun = append(fresh, bytes.TrimPrefix(line, o.begun)...), nil
		case 1:
			delete(o.earlier, hash)
		default:
			o.earlier[hash]--
		}
	}
	_, err := o.To.Write(append(fresh, rest...))
	return len(p), err
}

func firstLine(data []byte) []byte {
	if end := bytes.IndexAny(data, "\r\n"); end >= 0 {
		return data[:end+1]
	}
	return data
}
