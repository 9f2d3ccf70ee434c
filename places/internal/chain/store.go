package chain

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/bailey-forge/bailey/internal/boltfile"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"go.etcd.io/bbolt"
)

const storeVersion = 2

var (
	errOutdated = fmt.Errorf("%w: it does not match the ledger", boltfile.ErrUnusable)

	bucket  = []byte("keys")
	markKey = []byte("mark")
)

// mark is the ledger entry that a store is complete up to.
type mark struct {
	Version int       `json:"version"`
	Seq     int       `json:"seq"`
	Entry   object.ID `json:"entry"`
}

func markOf(at *refs.Snapshot) mark { return mark{storeVersion, at.Seq(), at.Tip()} }

// store keeps each key on several shelves, in order of age. A store with the zero mark has no file yet.
type store struct {
	path string
	mark
}

func nameShelf(name string) string   { return "name " + name + "\x00" }
func stateShelf(state string) string { return "state " + state + "\x00" }

func commitShelves(commits []object.ID) []string {
	shelves := make([]string, len(commits))
	for i, id := range commits {
		shelves[i] = "commit " + id.String() + "\x00"
	}
	return shelves
}

func (k Key) shelves() []string {
	switch k.State {
	case "":
		return nil
	case damagedState:
		return []string{stateShelf(damagedState)}
	}
	shelves := append(commitShelves(k.Commits), stateShelf(""), stateShelf(k.State))
	if k.Name != "" {
		shelves = append(shelves, nameShelf(k.Name))
	}
	return shelves
}

func (k Key) on(shelf string) []byte {
	return append(binary.BigEndian.AppendUint64([]byte(shelf), uint64(k.Created.UnixNano())), k.ID...)
}

func (s *store) use(write bool, work func(keys *bbolt.Bucket, found mark) error) error {
	return boltfile.Use(s.path, write, func(tx *bbolt.Tx) (err error) {
		var found mark
		keys := tx.Bucket(bucket)
		switch {
		case keys != nil:
			err = json.Unmarshal(keys.Get(markKey), &found)
		case write:
			keys, err = tx.CreateBucket(bucket)
		default:
			err = errOutdated
		}
		if err != nil {
			return err
		}
		return work(keys, found)
	})
}

// load adopts the file's mark, and lists the chains that were open then, newest first, and those that were damaged.
func (s *store) load() (open, damaged []Key, err error) {
	err = s.use(false, func(keys *bbolt.Bucket, found mark) error {
		if s.mark = found; found.Version != storeVersion {
			return errOutdated
		}
		open = scan(keys, stateShelf(Open), math.MaxInt, nil)
		damaged = scan(keys, stateShelf(damagedState), math.MaxInt, nil)
		return nil
	})
	return open, damaged, err
}

// newest lists up to limit keys of each shelf, with only their IDs and ages.
func (s *store) newest(shelves []string, limit int, except map[string]Key) (list []Key, err error) {
	if s.Seq == 0 {
		return nil, nil
	}
	err = s.use(false, func(keys *bbolt.Bucket, found mark) error {
		if found != s.mark {
			return errOutdated
		}
		for _, shelf := range shelves {
			list = append(list, scan(keys, shelf, limit, except)...)
		}
		return nil
	})
	return list, err
}

func scan(keys *bbolt.Bucket, shelf string, limit int, except map[string]Key) (list []Key) {
	cursor := keys.Cursor()
	step := cursor.Prev
	if after, _ := cursor.Seek([]byte(shelf[:len(shelf)-1] + "\x01")); after == nil {
		step = cursor.Last
	}
	for at, _ := step(); len(list) < limit; at, _ = cursor.Prev() {
		rest, onShelf := bytes.CutPrefix(at, []byte(shelf))
		if !onShelf || len(rest) < 8 {
			break
		}
		if _, outdated := except[string(rest[8:])]; !outdated {
			list = append(list, Key{ID: string(rest[8:]), Created: time.Unix(0, int64(binary.BigEndian.Uint64(rest)))})
		}
	}
	return list
}

func (s *store) save(upTo mark, changed map[string]Key) error {
	err := s.use(true, func(keys *bbolt.Bucket, found mark) (err error) {
		if found != s.mark {
			return errOutdated
		}
		puts := map[string][]byte{}
		for id, key := range changed {
			var old Key
			if stored := keys.Get([]byte("id " + id)); stored != nil {
				err = cmp.Or(err, json.Unmarshal(stored, &old), keys.Delete([]byte("id "+id)))
			}
			for _, shelf := range old.shelves() {
				err = cmp.Or(err, keys.Delete(old.on(shelf)))
			}
			for _, shelf := range key.shelves() {
				puts[string(key.on(shelf))] = []byte{}
			}
			if key.State != "" {
				puts["id "+id], _ = json.Marshal(key)
			}
		}
		puts[string(markKey)], _ = json.Marshal(upTo)
		// bbolt splits pages only when it commits, so many puts in any other order take quadratic time.
		for _, at := range slices.Sorted(maps.Keys(puts)) {
			err = cmp.Or(err, keys.Put([]byte(at), puts[at]))
		}
		return err
	})
	if err == nil {
		s.mark = upTo
	}
	return err
}
