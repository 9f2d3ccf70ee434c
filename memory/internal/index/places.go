package index

import (
	"context"
	"maps"
	"slices"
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

func (x *Index) indexPlace(u refs.Update) error {
	operations, err := places.OperationsOf(x.Objects, u)
	if len(operations) == 0 {
		return err
	}
	p := operations[len(operations)-1].Place
	key := graph.Place.Key(p.ID)
	before, _ := x.Graph.Node(key)
	head := before.Object
	for _, op := range operations {
		if op.Revises {
			if err := x.indexRevision(key, op, head); err != nil {
				return err
			}
		}
		head = op.Place.Head
		if c := op.Comment; c != nil {
			x.Graph.Link(x.Graph.Name(graph.Actor, op.Actor.Name), graph.Reviewed, key, op.Place.Updated)
			x.indexComment(c.ID, graph.Node{Name: p.ID, Label: p.Name, Author: op.Actor.Name, Body: c.Text, Path: c.Path, Line: c.Line})
		}
		if err := x.indexPlaceState(key, op); err != nil {
			return err
		}
	}
	if p.Comments > 0 && slices.ContainsFunc(operations, func(op places.Operation) bool { return op.Revises }) {
		if err := x.proposeLessons(u, len(operations)); err != nil {
			return err
		}
	}
	body := p.Title + "\n" + p.Name + "\n" + p.Reason
	x.Graph.Put(graph.Node{Key: key, Name: p.ID, Label: p.Name, Author: p.Owner, Object: p.Head, Body: body})
	x.Graph.Link(x.Graph.Name(graph.Actor, p.Owner), graph.Owns, key, p.Created)
	if body != before.Body {
		x.put(key, document{text: body, authors: []string{p.Owner}})
	}
	return nil
}

func (x *Index) indexRevision(place graph.Key, op places.Operation, previous object.ID) error {
	p := op.Place
	commits, err := x.Objects.History().Range(p.Head, p.Base, previous)
	if len(commits) > MaxRevisionCommits {
		x.Graph.Gaps.Set(graph.LongRevision, p.ID, true)
	}
	for _, id := range commits[max(len(commits)-MaxRevisionCommits, 0):] {
		key, _, err := x.putCommitNode(id)
		if err != nil {
			return err
		}
		x.Graph.Link(place, graph.Contains, key, p.Updated)
		x.Graph.Link(x.Graph.Name(graph.Actor, op.Actor.Name), graph.Pushed, key, p.Updated)
		if op.Actor.Run != "" {
			x.Graph.Link(x.Graph.Name(graph.Run, op.Actor.Run), graph.Produced, key, p.Updated)
		}
	}
	return err
}

// indexPlaceState follows the operations that open and close a Place.
func (x *Index) indexPlaceState(place graph.Key, op places.Operation) error {
	p := op.Place
	before := x.Graph.PlaceState(p.ID)
	if before.State == p.State && p.State != places.Open {
		return nil
	}
	now := graph.PlaceState{Name: p.Name, State: p.State, By: p.ClosedBy, Reason: p.Reason, Time: p.Updated, Decision: op.Promotion, Commit: p.Commit, Target: p.Target}
	if p.Queued != nil {
		now.Asked = p.Queued.Time
	} else if p.State == places.Promoted {
		now.Asked = before.Asked
	}
	if x.Graph.SetPlaceState(p.ID, now); before.State == p.State {
		return nil
	}
	x.enqueue(1, work{Trust: &trustUpdate{Place: p.ID}})
	switch p.State {
	case places.Open:
		return nil
	case places.Discarded:
		x.Graph.Link(x.Graph.Name(graph.Actor, p.ClosedBy), graph.Discarded, place, p.Updated)
	case places.Promoted:
		commits, oldTip, err := p.Landed(x.Objects)
		if err != nil {
			return err
		}
		for _, id := range commits {
			landing, c, err := x.putCommitNode(id)
			if err != nil {
				return err
			}
			if id == p.Commit && id != p.Head && len(c.Parents) == 1 {
				x.Graph.Enqueue(graph.Job{Queue: graph.Code, After: x.job.After, Size: 1}, work{Move: &move{Old: oldTip, New: p.Head, Squashed: true}})
			}
			x.Graph.Link(place, graph.LandedAs, landing, p.Updated)
		}
		x.Graph.Link(x.Graph.Name(graph.Actor, p.ClosedBy), graph.Promoted, place, p.Updated)
	}
	x.Graph.Pending.Add(placeOutcome(x.Objects, op))
	return nil
}

// branchMove is a move of the trunk or, if it has a Target, of another branch that Places may have landed on.
// Without Old it is the branch's whole history.
type branchMove struct {
	Old, New object.ID
	Target   string `json:",omitempty"`
}

// indexReverts follows the promotions that a move undoes, or brings back.
func (x *Index) indexReverts(ctx context.Context, m branchMove) error {
	if m.Old.IsZero() {
		line, err := places.SinceFirstLanding(x.Objects, m.New)
		for i := 1; i < len(line); i++ {
			x.enqueue(1, work{Reverts: &branchMove{line[i-1], line[i], m.Target}})
		}
		return err
	}
	reverts := places.Reverts{Objects: x.Objects, History: x.Objects.History(), Find: func(id string) (places.Place, error) {
		n, _ := x.Graph.Node(graph.Place.Key(id))
		p := places.Place{ID: id, Head: n.Object}
		if state := x.Graph.PlaceState(id); m.Target == "" || m.Target == state.Target {
			p.Commit = state.Commit
		}
		return p, nil
	}}
	undone, err := reverts.Between(ctx, m.Old, m.New)
	for _, id := range slices.Sorted(maps.Keys(undone)) {
		if state := x.Graph.PlaceState(id); state.Reverted != undone[id] {
			state.Reverted = undone[id]
			x.Graph.SetPlaceState(id, state)
			x.enqueue(1, work{Trust: &trustUpdate{Place: id}})
		}
	}
	if object.IsMissing(err) { // a purge has taken a part of the move
		return nil
	}
	return err
}

func (x *Index) indexComment(id string, n graph.Node) {
	if n.Body != "" {
		n.Key = graph.Comment.Key(n.Name + "/" + id)
		x.Graph.Put(n)
		x.put(n.Key, document{text: n.Body, authors: []string{n.Author}, paths: []string{n.Path}})
	}
}

func (x *Index) indexTask(u refs.Update) error {
	operations, err := tasks.OperationsOf(x.Objects, u)
	for _, op := range operations {
		n := graph.Node{Name: op.Task.ID, Label: op.Task.Title, Author: op.Actor.Name, Body: op.Text}
		if op.Kind != tasks.KindOpen {
			x.indexComment(op.ID, n)
			continue
		}
		n.Key, n.Body = graph.Task.Key(n.Name), op.Task.Title+"\n"+op.Text
		x.Graph.Put(n)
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

func (x *Index) indexRun(u refs.Update) error {
	records, err := runs.Added(x.Objects, u)
	for _, r := range records {
		key := graph.Run.Key(r.Run.ID)
		if s := r.Step; s != nil && s.Kind == runs.StepCommand {
			name := stepName(r.Run.ID, s.StepKey)
			x.Graph.Put(graph.Node{Key: graph.Step.Key(name), Name: name, Label: s.Name})
			x.Graph.Link(graph.Step.Key(name), graph.StepOf, key, r.Time)
		}
		if r.Kind == runs.KindStart {
			x.Graph.Put(graph.Node{Key: key, Name: r.Run.ID, Label: commandGist(r.Run), Author: r.Run.Actor.Name})
			x.Graph.Link(x.Graph.Name(graph.Actor, r.Run.Actor.Name), graph.Started, key, r.Run.Created)
			x.Graph.Link(key, graph.RanIn, x.Graph.Name(graph.Place, r.Run.PlaceID), r.Run.Created)
		}
		if r.Kind == runs.KindEnd {
			x.Graph.Pending.Add(runOutcome(x.Objects, r))
		}
	}
	return err
}
