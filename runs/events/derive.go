package events

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/tasks"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs"
	"github.com/bailey-forge/bailey/runs/internal/journal"
	"github.com/bailey-forge/bailey/runs/internal/signals"
)

// Of returns an entry's events. Their order gives their IDs, so a new kind may only come last in an entry.
func (f *Feed) Of(entry refs.Entry) (all []Event, err error) {
	if entry.Kind == refs.KindPurge { // it moves refs to copies of what they had
		return nil, nil
	}
	ofPlaces := map[string]bool{}
	for _, u := range entry.Updates {
		for _, derive := range []func(refs.Entry, refs.Update) ([]Event, error){f.ofPlace, f.ofTask, f.ofRun, f.ofSignal, f.ofCheckRequest, f.ofReview, f.ofNotice} {
			more, err := derive(entry, u)
			switch {
			case object.IsMissing(err): // erased since
				return nil, nil
			case f.git.NoteDamage(u.Ref, err) != nil:
				continue // the events of all else must go on
			case err != nil:
				return nil, fmt.Errorf("the events of entry %d: %w", entry.Seq, err)
			}
			all = append(all, more...)
		}
	}
	for _, e := range all {
		ofPlaces[refs.Heads+e.Place] = true
	}
	origin := eventBy(entry.Actor)
	for _, e := range all {
		// A batch that holds a human's promotion is no agent's own doing.
		if e.Kind == PlacePromoted && (origin.Origin == entry.Actor || e.Origin.Human()) {
			origin.Origin = e.Origin
		}
	}
	moved := map[string]object.ID{}
	for _, u := range entry.Updates {
		moved[u.Ref] = u.Old
		visible := strings.HasPrefix(u.Ref, refs.Heads) || strings.HasPrefix(u.Ref, refs.Tags)
		// The old branches and tags that an import brings cause no events.
		if visible && !u.New.IsZero() && !ofPlaces[u.Ref] && (entry.Kind != places.KindImport || u.Ref == refs.Heads+entry.Trunk) {
			e := origin
			e.Kind, e.Ref, e.Commit = Push, u.Ref, u.New.String()
			all = append(all, e)
		}
	}
	left, err := f.leftQueue(entry)
	if err != nil {
		return nil, err
	}
	all = append(all, left...)
	for i := range all {
		e := &all[i]
		e.ID, e.Seq, e.Time, e.Repo = fmt.Sprintf("%d.%d", entry.Seq, i+1), entry.Seq, entry.Time, f.name
		if old := moved[e.Ref]; !old.IsZero() {
			e.Old = old.String()
		}
		e.Peer = cmp.Or(refs.PeerOf(e.Origin.Name), refs.PeerOf(entry.Actor.Name))
		e.URL = f.forgeURL + e.page()
	}
	return all, nil
}

func eventBy(actor refs.Actor) Event { return Event{Actor: actor.Name, Run: actor.Run, Origin: actor} }

// eventOn has what all events of a Place share.
func eventOn(entry refs.Entry, op places.Operation) Event {
	e, p := eventBy(op.Actor), &op.Place
	e.Place, e.PlaceID, e.Owner, e.Title, e.Task, e.Commit = p.Name, p.ID, p.Owner, p.Title, p.Task, p.Head.String()
	e.Target = cmp.Or(p.ParentName, p.Target, entry.Trunk)
	return e
}

var placeKinds = map[string]string{
	places.KindOpen: Push, places.KindPush: Push, places.KindUpdate: Push, places.KindPromote: PlacePromoted, places.KindDiscard: PlaceDiscarded, places.KindRestore: PlaceRestored,
	places.KindComment: Comment, places.KindApprove: Approved, places.KindRequestChanges: ChangesRequested, places.KindCheck: ChecksPassed,
}

func (f *Feed) ofPlace(entry refs.Entry, u refs.Update) (all []Event, err error) {
	if entry.Kind == places.KindImport {
		return nil, nil
	}
	ops, err := places.OperationsOf(f.git, u)
	if len(ops) == 0 || ops[0].Previous != u.Old { // a chain that was rewritten repeats itself
		return nil, err
	}
	for _, op := range ops {
		e, p := eventOn(entry, op), op.Place
		e.Kind, e.inReview = placeKinds[op.Kind], op.InReview
		switch {
		case op.InReview && e.Kind == Comment: // which is in the review-submitted event
			continue
		case entry.Kind == places.KindOpen:
			e.Kind = PlaceOpened
		case e.Kind == Push:
			e.Ref = refs.Heads + p.Name
		case e.Kind == PlacePromoted:
			e.Commit = p.Commit.String()
		case e.Kind == PlaceDiscarded:
			e.Text = p.Reason
		case e.Kind == ChecksPassed && p.Head == p.Base: // the Place has no work yet
			continue
		case e.Kind == ChecksPassed:
			e.noteChecks(op.Checks)
		case op.Comment != nil:
			e.Comment, e.Text, e.Path, e.Line = op.Comment.ID, op.Comment.Text, op.Comment.Path, op.Comment.Line
		}
		if op.Kind == places.KindCheck || op.Kind == places.KindUpdate || op.Kind == places.KindPromote && p.Unattended {
			if e.Origin, err = f.pusherOf(p); e.Origin.Name == "" || err != nil {
				return nil, err
			}
		}
		if e.Kind != "" {
			all = append(all, e)
		}
	}
	return all, nil
}

// noteChecks leaves no event if the only failures are checks that could not be run, which say nothing of the work.
func (e *Event) noteChecks(results []places.Result) {
	const maxOutput = 8 << 10
	for _, r := range results {
		if r.NotRun && e.Kind == ChecksPassed {
			e.Kind = ""
		} else if !r.NotRun && !r.Passed() {
			e.Kind, e.Checks = CheckFailed, append(e.Checks, r.Name)
			e.Text += fmt.Sprintf("%s: %s\n%s\n", r.Name, r.Reason(), text.Tail(r.Output, maxOutput))
		}
	}
}

func (f *Feed) ofTask(_ refs.Entry, u refs.Update) (all []Event, err error) {
	ops, err := tasks.OperationsOf(f.git, u)
	if len(ops) == 0 || ops[0].Previous != u.Old {
		return nil, err
	}
	for _, op := range ops {
		e := eventBy(op.Actor)
		e.Task, e.Title, e.Assignee, e.Text = op.Task.ID, op.Task.Title, op.Task.Holder(op.Time), op.Text
		if op.Task.Attempts > 1 {
			e.Attempts = op.Task.Attempts
		}
		kinds := map[string][]string{
			tasks.KindOpen: {TaskOpened, TaskAssigned}, tasks.KindReopen: {TaskOpened, TaskAssigned}, tasks.KindAssign: {TaskAssigned},
			tasks.KindComment: {TaskComment}, tasks.KindClose: {TaskClosed},
		}[op.Kind]
		if op.Kind == tasks.KindComment {
			e.Comment = op.ID
		} else if op.Kind != tasks.KindOpen && slices.Contains(kinds, TaskAssigned) {
			if e.Text, _, err = f.places.Tasks.Thread(op.Task); err != nil {
				return nil, err
			}
		}
		for _, kind := range kinds {
			if e.Kind = kind; kind != TaskAssigned || op.Task.Assigned != "" {
				all = append(all, e)
			}
		}
	}
	return all, nil
}

func (f *Feed) ofRun(entry refs.Entry, u refs.Update) ([]Event, error) {
	if entry.Kind != runs.KindEnd && entry.Kind != journal.KindState || !strings.HasPrefix(u.Ref, runs.RefPrefix) {
		return nil, nil
	}
	r, err := runs.ReadRecord(f.git, u.New)
	e, run := eventBy(r.By), r.Run
	e.Kind, e.Run, e.Place, e.PlaceID, e.Text = "run-"+string(run.State), run.ID, run.Place, run.PlaceID, run.Reason.String()
	e.Cause = run.Reason.BeforeHint("REPO")
	if e.Title = run.Title; run.Question != "" {
		e.Kind, e.Text, e.Cause = RunAsked, run.Question, ""
	} else if entry.Kind != runs.KindEnd {
		return nil, err
	}
	if !run.Commit.IsZero() {
		e.Commit = run.Commit.String()
	}
	return []Event{e}, err
}

func (f *Feed) ofSignal(entry refs.Entry, u refs.Update) ([]Event, error) {
	if !strings.HasPrefix(u.Ref, signals.RefPrefix) || entry.Kind != Schedule && entry.Kind != Webhook {
		return nil, nil
	}
	s, err := signals.Read(f.git, u.New)
	e := eventBy(entry.Actor)
	e.Kind, e.Trigger, e.Text = s.Kind, s.Trigger, s.Body
	return []Event{e}, err
}

// pusherOf is who pushed a Place's latest revision, or nobody. A rebase by the forge leaves the work that of whoever pushed it.
func (f *Feed) pusherOf(p places.Place) (refs.Actor, error) {
	revisions, err := f.places.Revisions(p)
	if at := slices.IndexFunc(revisions, func(r places.Revision) bool { return !r.Rebased }); at >= 0 {
		return revisions[at].Actor, err
	}
	return refs.Actor{}, err
}
