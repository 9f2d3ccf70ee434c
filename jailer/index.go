package jailer

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"os"
	"slices"
	"sync"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"go.etcd.io/bbolt"
)

const (
	// indexFile has its format's version in its name, so another format simply starts anew.
	indexFile = "pushes-v1.index"
	// indexLag is how many entries the index may fall behind. They are read from the ledger itself,
	// which spares all but one transaction in so many the index's syncs.
	indexLag = 64
)

// Each bucket's values are the IDs of ledger entries.
var (
	byPush  = []byte("by push")
	bySeq   = []byte("by seq")
	reached = []byte("reached") // one key, of the same name: the last entry that is indexed
)

// pushIndex leads from a promoted push to its ledger entry. It can be deleted at any time.
type pushIndex struct {
	repo *refs.Repo
	mu   sync.Mutex
}

type pointer struct {
	push  string
	order uint64
	entry object.ID
}

// find gives the entries of those of the pushes that were promoted.
func (x *pushIndex) find(pushes ...string) ([]refs.Entry, error) {
	var ids []object.ID
	err := x.consult(func(recent []pointer, tx *bbolt.Tx) {
		for _, push := range pushes {
			if at := slices.IndexFunc(recent, func(p pointer) bool { return p.push == push }); at >= 0 {
				ids = append(ids, recent[at].entry)
			} else if id := tx.Bucket(byPush).Get([]byte(push)); id != nil {
				ids = append(ids, object.ID(id))
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return x.read(ids)
}

// newest gives the entries of the latest pushes, newest first.
func (x *pushIndex) newest(limit int) ([]refs.Entry, error) {
	var ids []object.ID
	err := x.consult(func(recent []pointer, tx *bbolt.Tx) {
		for _, p := range recent[:min(len(recent), limit)] {
			ids = append(ids, p.entry)
		}
		older := tx.Bucket(bySeq).Cursor()
		for _, id := older.Last(); id != nil && len(ids) < limit; _, id = older.Prev() {
			ids = append(ids, object.ID(id))
		}
	})
	if err != nil {
		return nil, err
	}
	return x.read(ids)
}

func (x *pushIndex) read(ids []object.ID) ([]refs.Entry, error) {
	entries := make([]refs.Entry, len(ids))
	for i, id := range ids {
		// The index lists only entries whose version the ledger's own reader has accepted.
		if err := refs.ReadRecord(x.repo, id, math.MaxInt, &entries[i]); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

// follow keeps the index within its lag. A failure here fails no transaction: the next reader meets it.
func (x *pushIndex) follow(entry refs.Entry) {
	if entry.Seq%indexLag == 0 {
		_ = x.consult(func([]pointer, *bbolt.Tx) {})
	}
}

// consult shows the index, and the pushes that are newer than it, newest first.
// The file is open only meanwhile, so that an idle repository holds nothing.
func (x *pushIndex) consult(look func(recent []pointer, tx *bbolt.Tx)) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	path := x.repo.PrivateDir(indexFile)
	db, err := bbolt.Open(path, 0o600, nil)
	if err != nil && os.Remove(path) == nil {
		db, err = bbolt.Open(path, 0o600, nil)
	}
	if err != nil {
		return err
	}
	defer db.Close()
	recent, err := x.catchUp(db)
	if err != nil {
		return err
	}
	return db.View(func(tx *bbolt.Tx) error {
		look(recent, tx)
		return nil
	})
}

// catchUp returns the pushes that the index still lacks afterwards.
func (x *pushIndex) catchUp(db *bbolt.DB) (recent []pointer, err error) {
	var last object.ID
	if err := db.View(func(tx *bbolt.Tx) error {
		if bucket := tx.Bucket(reached); bucket != nil {
			copy(last[:], bucket.Get(reached))
		}
		return nil
	}); err != nil {
		return nil, err
	}
	at, indexed := x.repo.Snapshot(), 0 // stays 0 if the index is new, or is of another ledger
	for entry, err := range x.repo.EntriesAfter(0, at) {
		if err != nil {
			return nil, err
		}
		if entry.ID == last {
			indexed = entry.Seq
			break
		}
		for applied, err := range x.repo.Applied(entry) {
			if err != nil {
				return nil, err
			}
			// A follower's own push comes back in a sync, and has its entry already.
			if applied.Push != "" && (entry.Synced == nil || refs.PeerOf(applied.Actor.Name) != "") {
				recent = append(recent, pointer{applied.Push, uint64(entry.Seq)<<32 | uint64(applied.Seq), applied.ID})
			}
		}
	}
	if indexed > 0 && indexed/indexLag == at.Seq()/indexLag {
		return recent, nil
	}
	return nil, db.Update(func(tx *bbolt.Tx) error { return extendIndex(tx, recent, at.Tip(), indexed == 0) })
}

func extendIndex(tx *bbolt.Tx, pushes []pointer, tip object.ID, anew bool) error {
	for _, name := range [][]byte{byPush, bySeq, reached} {
		if anew {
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
