package jailer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
)

const (
	recordsDir    = "pushes"
	recordVersion = 2
	// keptRecords is how many decided pushes keep a record. Promoted pushes also stay in the ledger for good.
	keptRecords = 1000
)

// recordStore keeps the records of held and discarded pushes. They are not part of the repository's history,
// so they are files beside it: a record for each push, and a folder of objects for each one that is held.
type recordStore struct {
	dir      string
	announce func() // called once a change can be read

	mu        sync.Mutex
	labels    map[string]label        // by ID; only a known ID may become part of a path
	damaged   map[string]*refs.Damage // by ID
	summaries map[string]refSummary   // by ID, of the records that have been asked for
	editing   sync.Mutex              // held while a record is read and written again
	// deciding is held for reading while a held push's objects are in use.
	deciding sync.RWMutex
	holding  sync.Map // from an actor's tag to the lock on adding to their held pushes
}

// openRecordStore also removes the objects that a crash left without a held push. If that fails, the next start tries again.
func openRecordStore(dir string, announce func()) (*recordStore, error) {
	if announce == nil {
		announce = func() {}
	}
	s := &recordStore{dir: dir, announce: announce, labels: map[string]label{}, damaged: map[string]*refs.Damage{}, summaries: map[string]refSummary{}}
	files, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, file := range files {
		if l, ok := parseLabel(file.Name()); ok {
			s.note(l)
		}
	}
	for _, file := range files {
		if name := file.Name(); !strings.HasSuffix(name, ".json") && s.verdictOf(name) != Held {
			_ = os.RemoveAll(filepath.Join(dir, name))
		}
	}
	return s, nil
}

// note adds a record's file to the list. If a push has two files, it keeps the decision and removes the one that says "held".
func (s *recordStore) note(l label) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if stale, ok := s.labels[l.id]; ok && stale != l {
		if l.verdict == Held {
			l, stale = stale, l
		}
		_ = os.Remove(s.recordPath(stale))
	}
	s.labels[l.id] = l
	delete(s.summaries, l.id)
}

func (s *recordStore) recordPath(l label) string    { return filepath.Join(s.dir, l.fileName()) }
func (s *recordStore) objectsPath(id string) string { return filepath.Join(s.dir, id) }

// list returns the labels that match, newest first.
func (s *recordStore) list(fits func(label) bool) (found []label) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.labels {
		if fits(l) {
			found = append(found, l)
		}
	}
	slices.SortFunc(found, func(a, b label) int { return cmp.Or(cmp.Compare(b.nanos, a.nanos), cmp.Compare(a.id, b.id)) })
	return found
}

func (s *recordStore) held() []label { return s.list(func(l label) bool { return l.verdict == Held }) }

// verdictOf is empty for an unknown push.
func (s *recordStore) verdictOf(id string) Verdict {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.labels[id].verdict
}

// read gives the zero Record for an unknown push.
func (s *recordStore) read(id string) (record Record, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l, known := s.labels[id]
	if !known {
		return Record{}, nil
	}
	record, err = readRecord(s.dir, l)
	if damage, ok := errors.AsType[*refs.Damage](err); ok {
		s.damaged[id] = damage
		return Record{}, err
	}
	if err != nil {
		return Record{}, fmt.Errorf("push %s: %w", id, err)
	}
	delete(s.damaged, id)
	return record, nil
}

func (s *recordStore) save(record Record) error {
	record.Version = recordVersion
	data, err := json.Marshal(record)
	if err != nil {
		return err
	}
	if err := durable.MkdirAll(s.dir); err != nil {
		return err
	}
	if err := durable.WriteFile(s.recordPath(record.label()), data); err != nil {
		return err
	}
	s.note(record.label())
	s.forgetOldest()
	s.announce()
	return nil
}

func (s *recordStore) forgetOldest() {
	decided := s.list(func(l label) bool { return l.verdict != Held })
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range decided[min(len(decided), keptRecords):] {
		_ = os.Remove(s.recordPath(l))
		delete(s.labels, l.id)
		delete(s.summaries, l.id)
	}
}

// edit saves a record again if change reports that it has changed it.
func (s *recordStore) edit(id string, change func(*Record) bool) error {
	s.editing.Lock()
	defer s.editing.Unlock()
	record, err := s.read(id)
	if err != nil || record.ID == "" || !change(&record) {
		return err
	}
	return s.save(record)
}

func (s *recordStore) saveDecision(id string, verdict Verdict, by, reason string) (Record, error) {
	record, err := s.read(id)
	if err != nil {
		return record, err
	}
	record.Verdict, record.DecidedBy, record.Decided, record.Reason = verdict, by, time.Now().UTC(), reason
	record.Unnotified = verdict == Discarded && by != record.Actor.Name
	switch err := s.save(record); {
	case err == nil:
		return record, os.RemoveAll(s.objectsPath(id))
	case verdict != Promoted:
		return record, err
	}
	// The promotion is in the ledger, so lookups use that until the next start can write the record.
	s.mu.Lock()
	delete(s.labels, id)
	s.mu.Unlock()
	s.announce()
	return record, nil
}

// readAll reads up to limit records as they stand now. It leaves out those that have been forgotten since they
// were listed, and damaged ones, which [Pushes.Damaged] then reports.
func (s *recordStore) readAll(labels []label, limit int) (records []Record, err error) {
	for i := 0; i < len(labels) && len(records) < limit; i++ {
		record, err := s.read(labels[i].id)
		if err != nil && !refs.IsDamage(err) {
			return nil, err
		}
		if record.ID != "" {
			records = append(records, record)
		}
	}
	return records, nil
}

// refSummary is the part of a record that every push and every view of a Place needs, so it is kept in memory.
// It is empty unless the push is held, or its pusher has not been told yet that it was discarded.
type refSummary struct {
	updates  []refs.Update
	fromPeer bool
}

func (s refSummary) touches(ref string) bool {
	return slices.ContainsFunc(s.updates, func(u refs.Update) bool { return u.Ref == ref })
}

// refSummary returns an empty one for a record that cannot be read, because one damaged record must not fail every push.
func (s *recordStore) refSummary(l label) refSummary {
	s.mu.Lock()
	known, ok := s.summaries[l.id]
	s.mu.Unlock()
	if ok {
		return known
	}
	s.editing.Lock() // so that no edit comes between reading the record and remembering it
	defer s.editing.Unlock()
	record, err := s.read(l.id)
	if err != nil || record.ID == "" {
		return refSummary{}
	}
	if record.Verdict == Held || record.Unnotified {
		known = refSummary{record.Updates, refs.PeerOf(record.Actor.Name) != ""}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.labels[l.id] == record.label() {
		s.summaries[l.id] = known
	}
	return known
}

// readRecord reads a push's file. One that cannot be decoded gives a [refs.Damage].
func readRecord(dir string, l label) (record Record, err error) {
	data, err := os.ReadFile(filepath.Join(dir, l.fileName()))
	if err != nil {
		return Record{}, err
	}
	err = refs.DecodeVersioned(data, recordVersion, &record)
	if err == nil && record.ID != l.id {
		err = errors.New("it has another ID than its file's name")
	}
	if err != nil && fault.KindOf(err) == fault.Internal { // any other error means a later format
		return Record{}, &refs.Damage{Kind: "push", ID: l.id, Cause: err}
	}
	return record, err
}
