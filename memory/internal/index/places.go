package index

import (
	"strconv"

	"github.com/bailey-forge/bailey/memory/internal/graph"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/tasks"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs"
)

// MaxRevisionCommits is how many of a revision's commits, the latest, are linked to its Place.
const MaxRevisionCommits = 2000

func (x *Index) place(u refs.Update) error {
	operations, err := places.OperationsOf(x.Objects, u)
	if len(operations) == 0 {
		return err
	}
	p := operations[len(operations)-1].Place
	key := graph.Place.Key(p.ID)
	before, _ := x.Node(key)
	head := before.Object
	for _, op := range operations {
		if op.Revises {
			if err := x.revision(key, op, head); err != nil {
				return err
			}
		}
		head = op.Place.Head
		if c := op.Comment; c != nil {
			x.Link(x.Name(graph.Actor, op.Actor.Name), graph.Reviewed, key, op.Place.Updated)
			x.comment(c.ID, graph.Node{Name: p.ID, Label: p.Name, Author: op.Actor.Name, Body: c.Text, Path: c.Path, Line: c.Line})
		}
		if err := x.verdict(key, op); err != nil {
			return err
		}
	}
	body := p.Title + "\n" + p.Name + "\n" + p.Reason
	x.Put(graph.Node{Key: key, Name: p.ID, Label: p.Name, Author: p.Owner, Object: p.Head, Body: body})
	x.Link(x.Name(graph.Actor, p.Owner), graph.Owns, key, p.Created)
	if body != before.Body {
		x.put(key, document{text: body, authors: []string{p.Owner}})
	}
	return nil
}

func (x *Index) revision(place graph.Key, op places.Operation, previous object.ID) error {
	p := op.Place
	commits, err := x.Objects.History().Range(p.Head, p.Base, previous)
	if len(commits) > MaxRevisionCommits {
		x.SetGap(graph.LongRevision, p.ID, true)
	}
	for _, id := range commits[max(len(commits)-MaxRevisionCommits, 0):] {
		key, _, err := x.nameCommit(id)
		if err != nil {
			return err
		}
		x.Link(place, graph.Contains, key, p.Updated)
		x.Link(x.Name(graph.Actor, op.Actor.Name), graph.Pushed, key, p.Updated)
		if op.Actor.Run != "" {
			x.Link(x.Name(graph.Run, op.Actor.Run), graph.Produced, key, p.Updated)
		}
	}
	return err
}

// verdict follows the operations that open and close a Place.
func (x *Index) verdict(place graph.Key, op places.Operation) error {
	p := op.Place
	before := x.Verdict(p.ID)
	if before.State == p.State && p.State != places.Open {
		return nil
	}
	now := graph.Verdict{Name: p.Name, State: p.State, By: p.ClosedBy, Reason: p.Reason, Time: p.Updated, Decision: op.Promotion}
	if p.Queued != nil {
		now.Asked = p.Queued.Time
	} else if p.State == places.Promoted {
		now.Asked = before.Asked
	}
	if x.SetVerdict(p.ID, now); before.State == p.State {
		return nil
	}
	x.follow(1, work{Reweigh: &reweighing{Place: p.ID}})
	switch p.State {
	case places.Open:
		return nil
	case places.Discarded:
		x.Link(x.Name(graph.Actor, p.ClosedBy), graph.Discarded, place, p.Updated)
	case places.Promoted:
		landing, c, err := x.nameCommit(p.Commit)
		if err != nil {
			return err
		}
		if p.Commit != p.Head && len(c.Parents) == 1 {
			x.Enqueue(graph.Job{Lane: graph.Code, After: x.job.After, Size: 1}, work{Move: &move{Old: c.Parents[0], New: p.Head, Squashed: true}})
		}
		x.Link(place, graph.LandedAs, landing, p.Updated)
		x.Link(x.Name(graph.Actor, p.ClosedBy), graph.Promoted, place, p.Updated)
	}
	x.Owe(placeOutcome(x.Objects, op))
	return nil
}

func (x *Index) comment(id string, n graph.Node) {
	if n.Body != "" {
		n.Key = graph.Comment.Key(n.Name + "/" + id)
		x.Put(n)
		x.put(n.Key, document{text: n.Body, authors: []string{n.Author}, paths: []string{n.Path}})
	}
}

func (x *Index) task(u refs.Update) error {
	operations, err := tasks.OperationsOf(x.Objects, u)
	for _, op := range operations {
		n := graph.Node{Name: op.Task.ID, Label: op.Task.Title, Author: op.Actor.Name, Body: op.Text}
		if op.Kind != tasks.KindOpen {
			x.comment(op.ID, n)
			continue
		}
		n.Key, n.Body = graph.Task.Key(n.Name), op.Task.Title+"\n"+op.Text
		x.Put(n)
		x.put(n.Key, document{text: n.Body, authors: []string{n.Author}})
	}
	return err
}

// stepName is the name of a step's node.
func stepName(run string, step runs.StepKey) string {
	if step.Occurrence > 1 {
		return run + "/" + step.Name + "#" + strconv.Itoa(step.Occurrence)
	}
	return run + "/" + step.Name
}

func (x *Index) run(u refs.Update) error {
	records, err := runs.Added(x.Objects, u)
	for _, r := range records {
		key := graph.Run.Key(r.Run.ID)
		if s := r.Step; s != nil && s.Kind == runs.StepCommand {
			name := stepName(r.Run.ID, s.StepKey)
			x.Put(graph.Node{Key: graph.Step.Key(name), Name: name, Label: s.Name})
			x.Link(graph.Step.Key(name), graph.StepOf, key, r.Time)
		}
		if r.Kind == runs.KindStart {
			x.Put(graph.Node{Key: key, Name: r.Run.ID, Label: commandGist(r.Run), Author: r.Run.Actor.Name})
			x.Link(x.Name(graph.Actor, r.Run.Actor.Name), graph.Started, key, r.Run.Created)
			x.Link(key, graph.RanIn, x.Name(graph.Place, r.Run.PlaceID), r.Run.Created)
		}
		if r.Kind == runs.KindEnd {
			x.Owe(runOutcome(x.Objects, r))
		}
	}
	return err
}
