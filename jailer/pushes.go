package jailer

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
)

// Push finds a push by its ID.
func (j *Jailer) Push(id string) (Record, error) {
	j.expireInPassing()
	return j.find(id)
}

func (j *Jailer) find(id string) (Record, error) {
	if record, err := j.docket.read(id); record.ID != "" || err != nil {
		return record, err
	}
	if entries, err := j.index.find(id); err != nil {
		return Record{}, err
	} else if len(entries) > 0 {
		return recordOf(entries[0]), nil
	}
	return Record{}, fault.New(fault.NotFound, "the repository has no push with that ID").Hint("`push list {repo}` shows the IDs")
}

// Pushes lists up to limit pushes, newest first. An empty verdict means any. It leaves out those that are [Jailer.Damaged].
func (j *Jailer) Pushes(verdict Verdict, limit int) ([]Record, error) {
	j.expireInPassing()
	var records []Record
	labels := j.docket.list(func(l label) bool { return verdict == "" || l.verdict == verdict })
	for _, l := range labels {
		if len(records) == limit {
			break
		}
		record, err := j.docket.readForList(l.id)
		if err != nil {
			return nil, err
		}
		if record.Verdict == l.verdict { // or else it has been decided or forgotten meanwhile
			records = append(records, record)
		}
	}
	if verdict == "" || verdict == Promoted {
		promoted, err := j.neverStopped(limit)
		if err != nil {
			return nil, err
		}
		records = append(records, promoted...) // last, since a push stopped at an entry is newer than that entry
	}
	slices.SortStableFunc(records, func(a, b Record) int {
		// The ledger's clock has milliseconds, and within one the ledger's order decides.
		return cmp.Or(b.Time.Truncate(time.Millisecond).Compare(a.Time.Truncate(time.Millisecond)), cmp.Compare(b.Seq, a.Seq))
	})
	return records[:min(len(records), limit)], nil
}

// neverStopped lists the newest pushes that only the ledger knows.
func (j *Jailer) neverStopped(limit int) ([]Record, error) {
	for reach := limit; ; reach *= 2 {
		entries, err := j.index.newest(reach)
		if err != nil {
			return nil, err
		}
		var records []Record
		for _, entry := range entries {
			if j.docket.verdictOf(entry.Push) == "" {
				records = append(records, recordOf(entry))
			}
		}
		if len(records) >= limit || len(entries) < reach {
			return records, nil
		}
	}
}

func recordOf(entry refs.Entry) Record {
	updates := slices.DeleteFunc(entry.Updates, func(u refs.Update) bool { return strings.HasPrefix(u.Ref, refs.Hidden) })
	return Record{ID: entry.Push, Time: entry.Time, Verdict: Promoted, Actor: entry.Actor, Updates: updates, Findings: []Finding{}, Seq: entry.Seq}
}
