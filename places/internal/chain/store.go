package chain

import (
	"bytes"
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

	bucket        = []byte("keys")
	checkpointKey = []byte("mark")
)

// checkpoint is the ledger entry that a store is complete up to.
type checkpoint struct {
	Version int       `json:"version"`
	Seq     int       `json:"seq"`
	Entry   object.ID `json:"entry"`
}

func checkpointOf(at *refs.Snapshot) checkpoint { return checkpoint{storeVersion, at.Seq(), at.Tip()} }

// store files each key in several groups (its name, its state, its commits), each in order of age. A store with the zero checkpoint has no file yet.
type store struct {
	path string
	checkpoint
}

func nameGroup(name string) string   { return "name " + name + "\x00" }
func stateGroup(state string) string { return "state " + state + "\x00" }

func commitGroups(commits []object.ID) []string {
	groups := make([]string, len(commits))
	for i, id := range commits {
		groups[i] = "commit " + id.String() + "\x00"
	}
	return groups
}

func (k Key) groups() []string {
	switch k.State {
	case "":
		return nil
	case damagedState:
		return []string{stateGroup(damagedState)}
	}
	groups := append(commitGroups(k.Commits), stateGroup(""), stateGroup(k.State))
	if k.Name != "" {
		groups = append(groups, nameGroup(k.Name))
	}
	return groups
}

func (k Key) in(group string) []byte {
	return append(binary.BigEndian.AppendUint64([]byte(group), uint64(k.Created.UnixNano())), k.ID...)
}

func (s *store) use(write bool, work func(keys *bbolt.Bucket, found checkpoint) error) error {
	return boltfile.Use(s.path, write, func(tx *bbolt.Tx) (err error) {
		var found checkpoint
		keys := tx.Bucket(bucket)
		switch {
		case keys != nil:
			err = json.Unmarshal(keys.Get(checkpointKey), &found)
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

// load adopts the file's checkpoint, and lists the chains that were open then, newest first, and those that were damaged.
func (s *store) load() (open, damaged []Key, err error) {
	err = s.use(false, func(keys *bbolt.Bucket, found checkpoint) error {
		s.checkpoint = found
		if found.Version != storeVersion {
			return errOutdated
		}
		open = scan(keys, stateGroup(Open), math.MaxInt, nil)
		damaged = scan(keys, stateGroup(damagedState), math.MaxInt, nil)
		return nil
	})
	return open, damaged, err
}

// newest lists up to limit keys of each group, with only their IDs and ages.
func (s *store) newest(groups []string, limit int, except map[string]Key) (list []Key, err error) {
	if s.Seq == 0 {
		return nil, nil
	}
	err = s.use(false, func(keys *bbolt.Bucket, found checkpoint) error {
		if found != s.checkpoint {
			return errOutdated
		}
		for _, group := range groups {
			list = append(list, scan(keys, group, limit, except)...)
		}
		return nil
	})
	return list, err
}

func scan(keys *bbolt.Bucket, group string, limit int, except map[string]Key) (list []Key) {
	cursor := keys.Cursor()
	step := cursor.Prev
	if after, _ := cursor.Seek([]byte(group[:len(group)-1] + "\x01")); after == nil {
		step = cursor.Last
	}
	for at, _ := step(); len(list) < limit; at, _ = cursor.Prev() {
		rest, inGroup := bytes.CutPrefix(at, []byte(group))
		if !inGroup || len(rest) < 8 {
			break
		}
		if _, outdated := except[string(rest[8:])]; !outdated {
			list = append(list, Key{ID: string(rest[8:]), Created: time.Unix(0, int64(binary.BigEndian.Uint64(rest)))})
		}
	}
	return list
}

func (s *store) save(upTo checkpoint, changed map[string]Key) error {
	err := s.use(true, func(keys *bbolt.Bucket, found checkpoint) error {
		if found != s.checkpoint {
			return errOutdated
		}
		puts := map[string][]byte{}
		for id, key := range changed {
			var old Key
			if stored := keys.Get([]byte("id " + id)); stored != nil {
				if err := json.Unmarshal(stored, &old); err != nil {
					return err
				}
				if err := keys.Delete([]byte("id " + id)); err != nil {
					return err
				}
			}
			for _, group := range old.groups() {
				if err := keys.Delete(old.in(group)); err != nil {
					return err
				}
			}
			for _, group := range key.groups() {
				puts[string(key.in(group))] = []byte{}
			}
			if key.State != "" {
				puts["id "+id], _ = json.Marshal(key)
			}
		}
		puts[string(checkpointKey)], _ = json.Marshal(upTo)
		// bbolt splits pages only when it commits, so many puts in any other order take quadratic time.
		for _, at := range slices.Sorted(maps.Keys(puts)) {
			if err := keys.Put([]byte(at), puts[at]); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		s.checkpoint = upTo
	}
	return err
}
