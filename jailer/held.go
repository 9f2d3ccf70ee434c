package jailer

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
)

const maxHeldPerActor = 100

// Stop records a push that was not promoted. If it is held, its objects are put aside.
func (j *Jailer) Stop(judged *Judgement, title string) (Record, error) {
	push := judged.push
	record := Record{
		ID: refs.NewID(), Time: time.Now().UTC(), Verdict: judged.Verdict, Actor: push.Pusher.Actor,
		Updates: plain(push.Updates), Findings: judged.Findings, Seq: push.At.Seq(),
	}
	if record.Verdict != Held {
		for i, u := range record.Updates {
			record.Updates[i].Ref = Mask(u.Ref)
		}
		return record, j.docket.save(record)
	}
	record.Title = title
	if same, err := j.alreadyHeld(record); same.ID != "" || err != nil {
		return same, err
	}
	objects := j.docket.objectsPath(record.ID)
	err := push.Objects.Keep(objects)
	if err == nil {
		err = j.docket.save(record)
	}
	if err != nil {
		return Record{}, errors.Join(err, os.RemoveAll(objects))
	}
	return record, nil
}

// alreadyHeld finds the same push from an agent that tries again, so that a maintainer sees it once.
func (j *Jailer) alreadyHeld(record Record) (Record, error) {
	waiting := slices.DeleteFunc(j.docket.summaries(), func(r Record) bool { return r.Verdict != Held || r.Actor.Name != record.Actor.Name })
	for _, summary := range waiting {
		other, err := j.docket.read(summary.ID)
		if err != nil || (other.Verdict == Held && other.Title == record.Title && slices.Equal(other.Updates, record.Updates)) {
			return other, err
		}
	}
	if len(waiting) >= maxHeldPerActor {
		return Record{}, fault.New(fault.Limit, "this push would be held, and %d of yours already are, which is the limit", len(waiting)).
			Hint("ask a maintainer to promote or discard them")
	}
	return Record{}, nil
}

// Inspect lends out a held push's objects.
func (j *Jailer) Inspect(id string, look func(Record, *refs.Quarantine) error) error {
	j.docket.deciding.RLock()
	defer j.docket.deciding.RUnlock()
	return j.withHeld(id, look)
}

// Decide settles a held push, once. To promote it, promote must commit it under its ID; nil discards it.
func (j *Jailer) Decide(id, maintainer string, promote func(Record, *refs.Quarantine) error) (Record, error) {
	j.docket.deciding.Lock()
	defer j.docket.deciding.Unlock()
	verdict := Promoted
	if promote == nil {
		verdict, promote = Discarded, func(Record, *refs.Quarantine) error { return nil }
	}
	if err := j.withHeld(id, promote); err != nil {
		return Record{}, err
	}
	return j.docket.settle(id, verdict, maintainer)
}

func (j *Jailer) withHeld(id string, use func(Record, *refs.Quarantine) error) error {
	record, err := j.Push(id)
	if err != nil {
		return err
	}
	if record.Verdict != Held {
		return fault.New(fault.Conflict, "push %s is not held: it was %s", id, record.Verdict).Hint("`push list REPO --verdict held` shows those that wait")
	}
	objects, err := j.repo.OpenKept(j.docket.objectsPath(id))
	if err != nil {
		return err
	}
	defer objects.Close()
	return use(record, objects)
}

// Push finds a push by its ID.
func (j *Jailer) Push(id string) (Record, error) {
	if j.docket.verdictOf(id) != "" {
		return j.docket.read(id)
	}
	for entry, err := range j.repo.EntriesAfter(0, j.repo.Snapshot()) {
		if err != nil || (entry.Push == id && id != "") {
			return recordOf(entry), err
		}
	}
	return Record{}, fault.New(fault.NotFound, "the repository has no push with that ID").Hint("`push list REPO` shows the IDs")
}

// Pushes lists up to limit pushes, newest first. An empty verdict means any.
func (j *Jailer) Pushes(verdict Verdict, limit int) ([]Record, error) {
	var records []Record
	for _, summary := range slices.Backward(j.docket.summaries()) {
		if len(records) == limit || (verdict != "" && summary.Verdict != verdict) {
			continue
		}
		if record, err := j.docket.read(summary.ID); err == nil {
			records = append(records, record)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	if verdict == "" || verdict == Promoted {
		limit := len(records) + limit
		for entry, err := range j.repo.EntriesAfter(0, j.repo.Snapshot()) {
			if err != nil {
				return nil, err
			}
			if len(records) == limit {
				break
			}
			if entry.Push != "" && j.docket.verdictOf(entry.Push) == "" {
				records = append(records, recordOf(entry))
			}
		}
	}
	slices.SortStableFunc(records, func(a, b Record) int { return b.Time.Compare(a.Time) })
	return records[:min(len(records), limit)], nil
}

func recordOf(entry refs.Entry) Record {
	updates := slices.DeleteFunc(entry.Updates, func(u refs.Update) bool { return strings.HasPrefix(u.Ref, refs.Hidden) })
	return Record{ID: entry.Push, Time: entry.Time, Verdict: Promoted, Actor: entry.Actor, Updates: updates, Seq: entry.Seq}
}
