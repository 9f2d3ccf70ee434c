package jailer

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

// quota bounds a repository's share of the disk. It keeps a running total, and measures the disk
// before it refuses anything.
type quota struct {
	repo  *refs.Repo
	limit int64 // zero for none

	mu             sync.Mutex
	used, reserved int64
	measured       time.Time
}

// SetQuota limits the repository to so many bytes, or not at all for zero. Call it before the Jailer is shared.
func (j *Jailer) SetQuota(bytes int64) { j.quota.limit = bytes }

// reserve holds room until release, so that concurrent writes cannot pass the limit together.
// Records get a tenth more: in a full repository, runs must still end and Places still close.
func (q *quota) reserve(bytes int64, record bool) (release func(), err error) {
	if q.limit == 0 {
		return func() {}, nil
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if err := q.check(bytes, record); err != nil {
		return nil, err
	}
	q.reserved += bytes
	return func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.used, q.reserved = q.used+bytes, q.reserved-bytes
	}, nil
}

func (q *quota) check(bytes int64, record bool) error {
	limit := q.limit
	if record {
		limit += max(limit/10, minHeadroom)
	}
	fits := func() bool { return q.used+q.reserved+bytes <= limit }
	if !fits() || time.Since(q.measured) > measureEvery {
		q.used, q.measured = q.repo.DiskUsage(), time.Now()
	}
	if fits() {
		return nil
	}
	return fault.New(fault.Limit, "this would take the repository past its disk quota of %s, of which %s is in use",
		humanize.IBytes(uint64(q.limit)), humanize.IBytes(uint64(q.used+q.reserved))).
		Hint("send less; or a maintainer can discard held pushes or `repo purge` large files, and an admin can raise `serve --repo-quota`")
}

func (q *quota) reserveFor(objects *refs.Quarantine, record bool) (release func(), err error) {
	size := int64(entrySize)
	if q.limit > 0 && objects != nil {
		size += objects.Size()
	}
	return q.reserve(size, record)
}

// Fits refuses what the quota has no room for now.
func (j *Jailer) Fits(bytes int64) error {
	if j.quota.limit == 0 {
		return nil
	}
	j.quota.mu.Lock()
	defer j.quota.mu.Unlock()
	return j.quota.check(bytes, false)
}

// Metered ends a pack as soon as it cannot fit, so that it does not fill the disk on its way to a refusal.
func (j *Jailer) Metered(pack io.Reader) io.Reader { return &metered{jailer: j, pack: pack} }

type metered struct {
	jailer *Jailer
	pack   io.Reader
	bytes  int64
}

func (m *metered) Read(p []byte) (int, error) {
	if err := m.jailer.Fits(m.bytes); err != nil {
		return 0, err
	}
	n, err := m.pack.Read(p)
	m.bytes += int64(n)
	return n, err
}
