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

// withHeadroom is the limit for records, which get a tenth more: in a full repository, runs must still end and Places still close.
func (q *quota) withHeadroom() int64 { return q.limit + max(q.limit/10, minHeadroom) }

// reserve holds room under a limit until release, so that concurrent writes cannot pass it together.
func (q *quota) reserve(bytes, limit int64) (release func(), err error) {
	if q.limit == 0 {
		return func() {}, nil
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if err := q.check(bytes, limit); err != nil {
		return nil, err
	}
	q.reserved += bytes
	return func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.used, q.reserved = q.used+bytes, q.reserved-bytes
	}, nil
}

func (q *quota) check(bytes, limit int64) error {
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
	if record {
		return q.reserve(size, q.withHeadroom())
	}
	return q.reserve(size, q.limit)
}

func (q *quota) fits(bytes, limit int64) error {
	if q.limit == 0 {
		return nil
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.check(bytes, limit)
}

// Fits refuses what the quota has no room for now.
func (j *Jailer) Fits(bytes int64) error { return j.quota.fits(bytes, j.quota.limit) }

// Metered ends a pack as soon as it cannot fit, so that it does not fill the disk on its way to a refusal.
func (j *Jailer) Metered(pack io.Reader) io.Reader {
	return &metered{quota: &j.quota, limit: j.quota.limit, pack: pack}
}

// MeteredForRecords is Metered with the headroom that records have.
func (j *Jailer) MeteredForRecords(pack io.Reader) io.Reader {
	return &metered{quota: &j.quota, limit: j.quota.withHeadroom(), pack: pack}
}

type metered struct {
	quota        *quota
	pack         io.Reader
	bytes, limit int64
}

func (m *metered) Read(p []byte) (int, error) {
	if err := m.quota.fits(m.bytes, m.limit); err != nil {
		return 0, err
	}
	n, err := m.pack.Read(p)
	m.bytes += int64(n)
	return n, err
}
