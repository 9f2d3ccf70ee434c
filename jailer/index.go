package jailer

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"os"
	"slices"
	"sync"

	"github.com/bailey-forge/bailey/internal/boltfile"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"go.etcd.io/bbolt"
)

const (
	// indexFile has its format's version in its name, so another format simply starts anew.
	indexFile = "pushes-v1.index"
	// indexLag is how many entries the index may fall behind. Those are read from the ledger,
	// so only one transaction in so many waits for the index to be synced.
	indexLag = 64
)

// Each bucket's values are the IDs of ledger entries.
var (
	byPush  = []byte("by push")
	bySeq   = []byte("by seq")
	reached = []byte("reached") // one key, of the same name: the last entry that is indexed
)

// pushIndex maps each promoted push to its ledger entry. It is a cache, and can be deleted at any time.
type pushIndex struct {
	repo *refs.Repo
	mu   sync.Mutex
}

type pointer struct {
	push  string
	order uint64
	entry object.ID
}

// A lookup picks entries from the index, and from the pushes that are newer than it, newest first.
type lookup func(recent []pointer, tx *bbolt.Tx) (entries []object.ID)

// find gives the entries of those of the pushes that were promoted.
func (x *pushIndex) find(pushes ...string) ([]refs.Entry, error) {
	return x.query(func(recent []pointer, tx *bbolt.Tx) (ids []object.ID) {
		for _, push := range pushes {
			if at := slices.IndexFunc(recent, func(p pointer) bool { return p.push == push }); at >= 0 {
				ids = append(ids, recent[at].entry)
			} else if id := tx.Bucket(byPush).Get([]byte(push)); id != nil {
				ids = append(ids, object.ID(id))
			}
		}
		return ids
	})
}

// newest gives the entries of the latest pushes, newest first.
func (x *pushIndex) newest(limit int) ([]refs.Entry, error) {
	return x.query(func(recent []pointer, tx *bbolt.Tx) (ids []object.ID) {
		for _, p := range recent[:min(len(recent), limit)] {
			ids = append(ids, p.entry)
		}
		older := tx.Bucket(bySeq).Cursor()
		for _, id := older.Last(); id != nil && len(ids) < limit; _, id = older.Prev() {
			ids = append(ids, object.ID(id))
		}
		return ids
	})
}

// follow keeps the index within its lag. It ignores a failure, which must not fail a transaction; the next reader reports it.
func (x *pushIndex) follow(seq int) {
	if seq%indexLag == 0 {
		_, _ = x.find()
	}
}

// query rebuilds the index if it turns out to be damaged.
func (x *pushIndex) query(pick lookup) ([]refs.Entry, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	path := x.repo.PrivateDir(indexFile)
	entries, err := x.queryFile(path, pick)
	if (errors.Is(err, boltfile.ErrUnusable) || object.IsMissing(err)) && os.Remove(path) == nil {
		return x.queryFile(path, pick)
	}
	return entries, err
}

func (x *pushIndex) queryFile(path string, pick lookup) ([]refs.Entry, error) {
	var last object.ID // stays zero if there is no file yet
	_ = boltfile.Use(path, false, func(tx *bbolt.Tx) error {
		if bucket := tx.Bucket(reached); bucket != nil {
			copy(last[:], bucket.Get(reached))
		}
		return nil
	})
	at := x.repo.Snapshot()
	recent, indexed, err := x.since(last, at)
	if err != nil {
		return nil, err
	}
	var ids []object.ID
	lags := indexed == 0 || indexed/indexLag != at.Seq()/indexLag
	err = boltfile.Use(path, lags, func(tx *bbolt.Tx) (err error) {
		if lags {
			recent, err = nil, extendIndex(tx, recent, at.Tip(), indexed == 0)
		}
		if err == nil {
			ids = pick(recent, tx)
		}
		return err
	})
	entries := make([]refs.Entry, len(ids))
	for i := 0; i < len(ids) && err == nil; i++ {
		// The index lists only entries whose version the ledger's own reader has accepted.
		err = refs.ReadRecord(x.repo, ids[i], math.MaxInt, &entries[i])
	}
	return entries, err
}

// since lists the pushes after the entry last, and returns that entry's number.
// If the entry is not in the ledger, or a reset has replaced what came before it, since lists all pushes and returns 0.
func (x *pushIndex) since(last object.ID, at *refs.Snapshot) (recent []pointer, seq int, err error) {
	whole := false // a sync has brought the home's ledger from its start, which replaces what earlier syncs brought
	for entry, err := range x.repo.EntriesAfter(0, at) {
		if err != nil || (entry.ID == last && !whole) {
			return recent, entry.Seq, err
		}
		if whole && entry.Synced != nil {
			continue
		}
		for applied, err := range x.repo.Applied(entry) {
			if err != nil {
				return nil, 0, err
			}
			whole = whole || applied.Seq == 1
			// A follower's own push comes back in a sync, and has its entry already.
			if applied.Push != "" && (entry.Synced == nil || refs.PeerOf(applied.Actor.Name) != "") {
				recent = append(recent, pointer{applied.Push, uint64(entry.Seq)<<32 | uint64(applied.Seq), applied.ID})
			}
		}
	}
	return recent, 0, nil
}

func extendIndex(tx *bbolt.Tx, pushes []pointer, tip object.ID, anew bool) error {
	if anew {
		for _, name := range [][]byte{byPush, bySeq, reached} {
			_ = tx.DeleteBucket(name) // which may not exist; if it stays, creating it fails
			if _, err := tx.CreateBucket(name); err != nil {
				return err
			}
		}
	}
	// Keys go in in order, since bbolt takes quadratic time over a large transaction otherwise.
	err := tx.Bucket(reached).Put(reached, tip[:])
	for _, p := range slices.Backward(pushes) {
		err = errors.Join(err, tx.Bucket(bySeq).Put(binary.BigEndian.AppendUint64(nil, p.order), p.entry[:]))
	}
	slices.SortFunc(pushes, func(a, b pointer) int { return cmp.Compare(a.push, b.push) })
	for _, p := range pushes {
		err = errors.Join(err, tx.Bucket(byPush).Put([]byte(p.push), p.entry[:]))
	}
	return err
}
