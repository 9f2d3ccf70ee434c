package runs

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/tasks"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs/internal/journal"
)

// Activity is what a run's state means to someone who watches it.
type Activity string

// The activities of a run.
const (
	ActivityWorking   Activity = "working"
	ActivityWaiting   Activity = "waiting" // for a slot, a time or an event
	ActivityStalled   Activity = "stalled" // it has gone quiet, or its provider is down
	ActivityAsking    Activity = "asking"
	ActivityFailed    Activity = "failed"
	ActivityCancelled Activity = "cancelled"
	ActivityDone      Activity = "done"
)

const (
	// stalledAfter is how long a running command may print and record nothing.
	stalledAfter = 5 * time.Minute
	// maxCatchUp is how many ledger entries an Overview reads, before it would rather start again.
	maxCatchUp = 5000
)

// Overview says how a repository's runs stand, and which runs each Place has had.
// It reads the record of a finished run once, and only if the run may be in a Place that it is asked about.
type Overview struct {
	runs *Manager

	mu      sync.Mutex
	byPlace map[string][]string // the IDs of runs, newest first, by the ID of their Place
	asked   map[string]bool     // the IDs of runs that ended with a question, which may still stand
	seq     int                 // of the last entry that byPlace has
	oldest  string              // byPlace has every run up to this ID
	read    int                 // how many records that took
}

// Activity is the one word for a run.
func (o *Overview) Activity(v View) Activity {
	if o.asks(v.Run) {
		return ActivityAsking
	}
	return activityOf(v, time.Now())
}

func activityOf(v View, now time.Time) Activity {
	switch run := v.Run; {
	case run.State == Succeeded:
		return ActivityDone
	case run.State == Failed:
		return ActivityFailed
	case run.State == Cancelled:
		return ActivityCancelled
	case run.State != Queued && run.Usage.OutageSleeps > 0, run.State == Running && now.Sub(v.Active) > stalledAfter:
		return ActivityStalled
	case run.State == Running:
		return ActivityWorking
	}
	return ActivityWaiting
}

// asks is true of an agent's last words only until someone starts another run in its Place, pushes to it, or closes it or its task.
func (o *Overview) asks(run Run) bool {
	if run.Question == "" || !run.State.Finished() {
		return run.Question != ""
	}
	p, err := o.runs.repo.OpenPlace(run)
	if err != nil || p.Head != run.Base {
		return false
	}
	if t, _ := o.runs.repo.Places.Tasks.Find(p.Task); t.State == tasks.Closed {
		return false
	}
	ids, _ := o.in(p) // if they cannot be read, the question stands
	return len(ids) == 0 || ids[0] == run.ID
}

// In lists up to limit of a Place's runs, newest first.
func (o *Overview) In(p places.Place, limit int) (list []View, err error) {
	ids, err := o.in(p)
	if err != nil {
		return nil, err
	}
	for _, id := range ids[:min(len(ids), limit)] {
		v, err := o.runs.Get(id)
		if refs.IsDamage(err) {
			continue // Get has noted it
		} else if err != nil {
			return nil, err
		}
		list = append(list, v)
	}
	return list, nil
}

// Current is the run that has a Place, or else its latest. It is zero for a Place that has had none.
func (o *Overview) Current(p places.Place) (View, error) {
	if queue := o.runs.queue(p.ID); len(queue) > 0 {
		queue[0].Lock()
		defer queue[0].Unlock()
		return queue[0].view(), nil
	}
	latest, err := o.In(p, 1)
	return append(latest, View{})[0], err
}

// Asking lists the runs that wait for a person's answer, newest first.
func (o *Overview) Asking() ([]View, error) {
	list, err := o.runs.List(Query{Unfinished: true, Takes: o.asks}, math.MaxInt)
	if err != nil {
		return nil, err
	}
	_, open, err := o.runs.repo.Places.Opened()
	if err != nil || len(open) == 0 {
		return list, err
	}
	if _, err := o.in(*open[len(open)-1]); err != nil { // the oldest, whose search covers all the others
		return nil, err
	}
	o.mu.Lock()
	ids := slices.Collect(maps.Keys(o.asked))
	o.mu.Unlock()
	for _, id := range ids {
		v, err := o.runs.Get(id)
		if err != nil && !refs.IsDamage(err) {
			return nil, err
		}
		if o.asks(v.Run) {
			list = append(list, v)
			continue
		}
		o.mu.Lock()
		delete(o.asked, id)
		o.mu.Unlock()
	}
	slices.SortFunc(list, func(x, y View) int { return cmp.Compare(x.Run.ID, y.Run.ID) })
	return list, nil
}

func (o *Overview) in(p places.Place) ([]string, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	at := o.runs.repo.Git.Snapshot()
	if err := o.catchUp(at); err != nil {
		return nil, err
	}
	if oldest := o.runs.repo.Oldest(p); oldest > o.oldest && o.read < journal.MaxSearched {
		for name, tip := range at.Under(RefPrefix) {
			id := name[len(RefPrefix):]
			if id <= o.oldest {
				continue
			}
			if id > oldest || o.read == journal.MaxSearched {
				break
			}
			if err := o.add(name, tip); err != nil {
				return nil, err
			}
			o.read++
		}
		o.oldest = oldest
	}
	return slices.Clone(o.byPlace[p.ID]), nil
}

// catchUp adds the runs that have started or changed since the last look.
func (o *Overview) catchUp(at *refs.Snapshot) error {
	if o.byPlace == nil || at.Seq() < o.seq || at.Seq()-o.seq > maxCatchUp {
		o.byPlace, o.asked, o.seq, o.oldest, o.read = map[string][]string{}, map[string]bool{}, at.Seq(), "", 0
	}
	for entry, err := range o.runs.repo.Git.EntriesAfter(o.seq, at) {
		if err != nil {
			return err
		}
		for _, u := range entry.Updates {
			if strings.HasPrefix(u.Ref, RefPrefix) && !u.New.IsZero() && u.New == at.Get(u.Ref) {
				if err := o.add(u.Ref, u.New); err != nil {
					return err
				}
			}
		}
	}
	o.seq = at.Seq()
	return nil
}

func (o *Overview) add(ref string, tip object.ID) error {
	r, err := ReadRecord(o.runs.repo.Git, tip)
	if o.runs.repo.Git.NoteDamage(ref, err) != nil {
		return nil //nolint:nilerr // damage costs only that run
	} else if err != nil {
		return err
	}
	if r.Run.Question != "" && r.Run.State.Finished() {
		o.asked[r.Run.ID] = true
	}
	ids := o.byPlace[r.Run.PlaceID]
	if at, known := slices.BinarySearch(ids, r.Run.ID); !known {
		o.byPlace[r.Run.PlaceID] = slices.Insert(ids, at, r.Run.ID)
	}
	return nil
}

// Title says in one line what a run is for, and gives the ID of its task if it has one.
func (o *Overview) Title(run Run) (title, task string) {
	store := o.runs.repo.Places
	if run.Reviews {
		reviewed, _ := store.Find(run.FiredBy) // a Place that cannot be read has no title
		return "Review: " + cmp.Or(reviewed.Title, run.Place), ""
	}
	p, _ := store.Find(run.PlaceID)
	if task = p.Task; task == "" && !run.State.Finished() {
		task, _ = store.Tasks.ClaimedIn(run.ID)
	}
	if task != "" {
		if t, err := store.Tasks.Find(task); err == nil {
			return t.Title, task
		}
	}
	if run.Agent.Continues { // with a prompt that is only a reply
		ids, _ := o.in(p)
		if len(ids) > 0 {
			if first, err := o.runs.repo.Latest(ids[len(ids)-1]); err == nil {
				run = first.Run
			}
		}
	}
	if prompt := strings.TrimSpace(run.Agent.Prompt); prompt != "" && !strings.HasPrefix(run.StartedBy, TriggerPrefix) {
		line, _, _ := strings.Cut(prompt, "\n")
		return string([]rune(line)[:min(len([]rune(line)), maxTitle)]), task
	}
	return cmp.Or(p.Title, run.Place), task
}

const (
	// TriggerPrefix starts the name under which a trigger starts runs. No account can have it.
	TriggerPrefix = "trigger:"

	maxTitle = 200
)
