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
	"github.com/bailey-forge/bailey/refs"
)

const (
	recordVersion = 1
	// keptRecords is how many decided pushes keep their findings. Promoted ones stay in the ledger for good.
	keptRecords = 1000
)

// Record is a push and what became of it. It never holds a secret.
type Record struct {
	Version   int           `json:"version"`
	ID        string        `json:"id"`
	Time      time.Time     `json:"time"`
	Verdict   Verdict       `json:"verdict"`
	Actor     refs.Actor    `json:"actor"`
	Title     string        `json:"title,omitempty"`
	Updates   []refs.Update `json:"updates"`
	Findings  []Finding     `json:"findings"`
	DecidedBy string        `json:"decided_by,omitempty"`
	Seq       int           `json:"seq"` // where the ledger stood when it was judged
}

// docket keeps the pushes that the Jailer stopped. They are no part of the repository's history, so
// they live beside it: a record for each, and a folder of objects for each that is held.
type docket struct {
	dir string

	mu      sync.Mutex
	records []Record // oldest first, without findings or titles, which stay on disk
	// deciding is held for reading while a held push's objects are in use.
	deciding sync.RWMutex
}

func openDocket(repo *refs.Repo) (*docket, error) {
	d := &docket{dir: repo.PrivateDir("pushes")}
	files, err := os.ReadDir(d.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, file := range files {
		if id, ok := strings.CutSuffix(file.Name(), ".json"); ok {
			record, err := d.read(id)
			if err != nil {
				return nil, err
			}
			d.records = append(d.records, record.summary())
		}
	}
	slices.SortFunc(d.records, func(a, b Record) int { return a.Time.Compare(b.Time) })
	if err := d.catchUp(repo); err != nil {
		return nil, err
	}
	for _, file := range files {
		if name := file.Name(); !strings.HasSuffix(name, ".json") && d.verdictOf(name) != Held {
			_ = os.RemoveAll(filepath.Join(d.dir, name)) // left by a crash; the next start tries again
		}
	}
	return d, nil
}

func (r Record) summary() Record {
	return Record{ID: r.ID, Time: r.Time, Verdict: r.Verdict, Actor: r.Actor, Seq: r.Seq}
}

// catchUp settles a held push that was promoted just before a crash.
func (d *docket) catchUp(repo *refs.Repo) error {
	oldest := slices.IndexFunc(d.records, func(r Record) bool { return r.Verdict == Held })
	if oldest < 0 {
		return nil
	}
	for entry, err := range repo.EntriesAfter(d.records[oldest].Seq, repo.Snapshot()) {
		if err != nil {
			return err
		}
		if entry.Push != "" && d.verdictOf(entry.Push) == Held {
			if _, err := d.settle(entry.Push, Promoted, entry.Actor.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *docket) recordPath(id string) string  { return filepath.Join(d.dir, id+".json") }
func (d *docket) objectsPath(id string) string { return filepath.Join(d.dir, id) }

func (d *docket) summaries() []Record {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.records)
}

// verdictOf is empty for an unknown push. Only a known ID may become part of a path.
func (d *docket) verdictOf(id string) Verdict {
	d.mu.Lock()
	defer d.mu.Unlock()
	if at := slices.IndexFunc(d.records, func(r Record) bool { return r.ID == id }); at >= 0 {
		return d.records[at].Verdict
	}
	return ""
}

func (d *docket) read(id string) (record Record, err error) {
	data, err := os.ReadFile(d.recordPath(id))
	if err == nil {
		err = refs.DecodeVersioned(data, recordVersion, &record)
	}
	if err != nil {
		return record, fmt.Errorf("push %s: %w", id, err)
	}
	return record, nil
}

func (d *docket) save(record Record) error {
	record.Version = recordVersion
	data, err := json.Marshal(record)
	if err == nil {
		err = cmp.Or(durable.MkdirAll(d.dir), durable.WriteFile(d.recordPath(record.ID), data))
	}
	if err != nil {
		return err
	}
	d.remember(record)
	return nil
}

func (d *docket) remember(record Record) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if at := slices.IndexFunc(d.records, func(r Record) bool { return r.ID == record.ID }); at >= 0 {
		d.records[at] = record.summary()
		return
	}
	d.records = append(d.records, record.summary())
	oldest := slices.IndexFunc(d.records, func(r Record) bool { return r.Verdict != Held })
	if oldest >= 0 && len(d.records)-oldest > keptRecords && os.Remove(d.recordPath(d.records[oldest].ID)) == nil {
		d.records = slices.Delete(d.records, oldest, oldest+1)
	}
}

func (d *docket) settle(id string, verdict Verdict, by string) (Record, error) {
	record, err := d.read(id)
	if err != nil {
		return record, err
	}
	record.Verdict, record.DecidedBy = verdict, by
	if err := d.save(record); err != nil {
		return record, err
	}
	return record, os.RemoveAll(d.objectsPath(id))
}
