package odb

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/dustin/go-humanize"
)

// Limits bound a pack. Git itself only limits the compressed size.
type Limits struct {
	Bytes   int64 // as sent
	Objects uint32
	Blob    int64
	Other   int64 // a commit, tree or tag
	// All objects together may expand to Allowance, plus Ratio times the bytes sent.
	Allowance, Ratio int64
}

var errLongerThanDeclared = errors.New("an object is longer than its header says")

// Guard copies exactly one pack from r to w, and fails as soon as the pack is broken or past a limit.
func Guard(w io.Writer, r io.Reader, limits Limits) error {
	g := &guard{limits: limits, from: r, to: w}
	err := g.check()
	switch {
	case err == nil || fault.KindOf(err) != fault.Internal:
		return err
	case g.failure != nil:
		return g.failure
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return fault.New(fault.Invalid, "the pack is truncated: it ends after %d bytes", g.received).Hint("push again")
	}
	return Corrupt(err.Error())
}

// Corrupt is the error for a pack that cannot be read.
func Corrupt(problem string) error {
	return fault.New(fault.Invalid, "the pack is corrupt: %s", problem).Hint("check your clone with `git fsck`, then push again")
}

type guard struct {
	limits             Limits
	from               io.Reader
	to                 io.Writer
	received, expanded int64
	failure            error // of from or to, and so not the pack's fault
}

func (g *guard) check() error {
	z := &inflater{source: bufio.NewReaderSize(g, 32<<10)}
	var header [12]byte
	if _, err := io.ReadFull(z.source, header[:]); err != nil {
		return err
	}
	if string(header[:8]) != packMagic {
		return errors.New("it does not start like a version 2 pack")
	}
	count := binary.BigEndian.Uint32(header[8:])
	if count > g.limits.Objects {
		return fault.New(fault.Limit, "the pack has %d objects, past the limit of %d", count, g.limits.Objects).Hint(inParts)
	}
	buffer := make([]byte, 32<<10)
	for range count {
		if err := g.checkEntry(z, buffer); err != nil {
			return err
		}
	}
	_, err := z.source.Discard(idSize) // the checksum, which git checks
	return err
}

const inParts = "push the history in parts, oldest first, and keep large files out of it"

func (g *guard) checkEntry(z *inflater, buffer []byte) error {
	e, err := readEntry(z.source)
	if err != nil {
		return err
	}
	if err := g.checkSize(e.kind, e.size); err != nil {
		return err
	}
	if err := z.start(); err != nil {
		return err
	}
	left := e.size
	if e.kind == 0 {
		result, consumed, err := readDeltaResult(z, e.size)
		if err != nil {
			return err
		}
		if err := g.checkSize(0, result); err != nil {
			return err
		}
		left -= consumed
		g.expanded += result
	}
	for {
		n, err := z.Read(buffer)
		left -= int64(n)
		g.expanded += int64(n)
		switch allowed := g.limits.Allowance + g.limits.Ratio*g.received; {
		case g.expanded > allowed:
			return fault.New(fault.Limit, "the pack expands past the limit of %s plus %d times its own size",
				size(g.limits.Allowance), g.limits.Ratio).Hint(inParts)
		case left < 0:
			return errLongerThanDeclared
		case errors.Is(err, io.EOF) && left > 0:
			return errors.New("an object is shorter than its header says")
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
	}
}

func (g *guard) checkSize(kind object.Kind, bytes int64) error {
	limit := g.limits.Other
	switch kind {
	case object.KindBlob:
		limit = g.limits.Blob
	case 0:
		limit = min(g.limits.Blob, maxInMemory)
	}
	if bytes <= limit {
		return nil
	}
	return tooLarge(kind, bytes, limit)
}

func tooLarge(kind object.Kind, bytes, limit int64) error {
	return fault.New(fault.Limit, "the pack holds one %s that expands to %s, past the limit of %s", kind, size(bytes), size(limit)).
		Hint("take it out of the commit that adds it, then push again")
}

func (g *guard) Read(p []byte) (int, error) {
	n, err := g.from.Read(p)
	if g.received += int64(n); g.received > g.limits.Bytes {
		return 0, fault.New(fault.Limit, "the pack is past the limit of %s", size(g.limits.Bytes)).
			Hint(inParts + "; or an admin can raise `serve --max-push-size`")
	}
	if _, failed := g.to.Write(p[:n]); failed != nil {
		n, err = 0, failed
	}
	if err != nil && !errors.Is(err, io.EOF) {
		g.failure = err
	}
	return n, err
}

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
