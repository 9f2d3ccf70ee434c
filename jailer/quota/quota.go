// Package quota limits how much of the disk one repository may use.
package quota

import (
	"io"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"github.com/dustin/go-humanize"
)

const (
	// entrySize is about what a transaction's ledger entry adds.
	entrySize = 1 << 10
	// measureEvery bounds how long the running total may differ from the disk.
	measureEvery = time.Minute
	minHeadroom  = 1 << 20
)

// Use says what bytes are for, which decides how far they may fill the repository.
type Use int

const (
	// Content is what users push or upload. It must fit within the limit.
	Content Use = iota
	// Records get a tenth more, so that runs can still end and Places still close in a full repository.
	Records
	// Replacement is a rewritten history. It gets twice as much as records, since it lies beside the old one until that is pruned.
	Replacement
)

// Quota keeps a running total of a repository's size, and measures the disk before it refuses anything.
type Quota struct {
	repo  *refs.Repo
	limit int64

	mu             sync.Mutex
	used, reserved int64
	measured       time.Time
}

// New limits a repository to so many bytes. Zero means no limit.
func New(repo *refs.Repo, limit int64) *Quota { return &Quota{repo: repo, limit: limit} }

// Reserve holds room until release is called, so that concurrent writes cannot pass the limit together.
func (q *Quota) Reserve(bytes int64, use Use) (release func(), err error) {
	if q.limit == 0 {
		return func() {}, nil
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if err := q.checkLocked(bytes, use); err != nil {
		return nil, err
	}
	q.reserved += bytes
	return func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.used, q.reserved = q.used+bytes, q.reserved-bytes
	}, nil
}

// ReserveFor holds room for a ledger entry and its objects, which may be nil.
func (q *Quota) ReserveFor(objects *refs.Quarantine, use Use) (release func(), err error) {
	size := int64(entrySize)
	if q.limit > 0 && objects != nil {
		size += objects.Size()
	}
	return q.Reserve(size, use)
}

// Fits returns an error if there is no room now for so much content.
func (q *Quota) Fits(bytes int64) error { return q.check(bytes, Content) }

func (q *Quota) check(bytes int64, use Use) error {
	if q.limit == 0 {
		return nil
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.checkLocked(bytes, use)
}

func (q *Quota) checkLocked(bytes int64, use Use) error {
	limit := q.limit
	if use != Content {
		limit += max(q.limit/10, minHeadroom)
	}
	if use == Replacement {
		limit *= 2
	}
	fits := func() bool { return q.used+q.reserved+bytes <= limit }
	if !fits() || time.Since(q.measured) > measureEvery {
		q.used, q.measured = q.repo.Maintenance.DiskUsage(), time.Now()
	}
	if fits() {
		return nil
	}
	return fault.New(fault.Limit, "this would take the repository past its disk quota of %s, of which %s is in use",
		humanize.IBytes(uint64(q.limit)), humanize.IBytes(uint64(q.used+q.reserved))).
		Hint("send less; or a maintainer can discard held pushes or `repo purge` large files, and an admin can raise `serve --repo-quota`")
}

// Metered ends a pack as soon as it cannot fit, so that it does not fill the disk on its way to a refusal.
func (q *Quota) Metered(use Use, pack io.Reader) io.Reader {
	return &metered{quota: q, use: use, pack: pack}
}

type metered struct {
	quota *Quota
	use   Use
	pack  io.Reader
	bytes int64
}

func (m *metered) Read(p []byte) (int, error) {
	if err := m.quota.check(m.bytes, m.use); err != nil {
		return 0, err
	}
	n, err := m.pack.Read(p)
	m.bytes += int64(n)
	return n, err
}
