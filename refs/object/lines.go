package object

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"hash/maphash"
	"io"
)

// binaryProbe is how far into a file git looks for a NUL byte.
const binaryProbe = 8000

// LineCount is the size of a change to a file.
type LineCount struct{ Added, Deleted int }

// IsBinary reports whether git would take content that starts like this for binary.
func IsBinary(start []byte) bool {
	return bytes.IndexByte(start[:min(len(start), binaryProbe)], 0) >= 0
}

// CountLines counts the lines that only one side has. A line that moves does not count, which keeps
// the time linear. A binary file has no lines.
func CountLines(ctx context.Context, src Source, from, to Node) (LineCount, error) {
	seed, balance := maphash.MakeSeed(), map[uint64]int{}
	for node, weight := range map[*Node]int{&from: -1, &to: 1} {
		if !node.HasBlob() {
			continue
		}
		if err := errors.Join(ctx.Err(), eachLine(src, node.ID, seed, func(line uint64) { balance[line] += weight })); err != nil {
			return LineCount{}, err
		}
	}
	var count LineCount
	for _, n := range balance {
		count.Added += max(n, 0)
		count.Deleted += max(-n, 0)
	}
	return count, nil
}

func eachLine(src Source, blob ID, seed maphash.Seed, visit func(hash uint64)) error {
	content, err := src.Open(blob)
	if err != nil {
		return err
	}
	defer content.Close()
	r := bufio.NewReaderSize(content, binaryProbe)
	if start, _ := r.Peek(binaryProbe); IsBinary(start) {
		return nil
	}
	var line maphash.Hash
	line.SetSeed(seed)
	for open := false; ; {
		part, err := r.ReadSlice('\n')
		_, _ = line.Write(part)
		if open = open || len(part) > 0; errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if open {
			visit(line.Sum64())
		}
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		line.Reset()
		open = false
	}
}
