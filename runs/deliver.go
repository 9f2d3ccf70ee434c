package runs

import (
	"context"
	"fmt"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

const (
	maxDeliveries    = 10 // tries, while others keep pushing to the Place
	maxListedPaths   = 50
	maxHeldToCompare = 1000
)

// deliver sends the run's work to its Place as one push. An error means that the run has failed.
func (p *pass) deliver(ctx context.Context, files *capture, outcome *Outcome) (State, error) {
	caller, err := p.repo.Standing(ctx, p.run)
	if err != nil {
		return Succeeded, err
	}
	p.a.mu.Lock()
	r := result{run: p.run, objects: files.objects, signer: caller.Signer, trunk: p.at.TrunkTip(), steps: p.journal.steps}
	p.a.mu.Unlock()
	tip, err := r.commit(files.head, files.Files)
	if err != nil || tip == p.run.Base {
		return Succeeded, err
	}
	for try := 1; ; try++ {
		place, err := p.openPlace(p.run)
		if err != nil {
			return Succeeded, err
		}
		head, err := r.onto(ctx, place.Head, tip)
		if err != nil {
			return Succeeded, err
		}
		pushed, err := p.repo.Places.Push(ctx, caller, places.Push{Objects: files.objects, Updates: []refs.Update{{Ref: refs.Heads + place.Name, Old: place.Head, New: head}}})
		if fault.KindOf(err) == fault.Conflict && try < maxDeliveries && p.repo.Git.Snapshot().Get(refs.Heads+place.Name) != place.Head {
			continue
		}
		if err != nil {
			return Succeeded, err
		}
		p.runner.announce()
		return p.settle(outcome, pushed, head), nil
	}
}

func (p *pass) settle(outcome *Outcome, pushed places.Outcome, head object.ID) State {
	outcome.Push = pushed.ID
	switch pushed.Verdict {
	case jailer.Discarded:
		outcome.Reason = jailer.Refusal("the Jailer discarded the result, push "+pushed.ID, pushed.Findings).Error()
		return Failed
	case jailer.Held:
		outcome.Reason = jailer.Refusal("the Jailer held the result, push "+pushed.ID, pushed.Findings).
			Hint("a maintainer decides with `push promote %s %s`, or `push discard`", p.repo.Name, pushed.ID).Error()
	}
	outcome.Commit = head
	return Succeeded
}

// delivered looks for a push that the run made before a crash.
func (p *pass) delivered(outcome *Outcome) (bool, error) {
	place, err := p.repo.Places.Find(p.run.PlaceID)
	if err != nil {
		return false, err
	}
	revisions, err := p.repo.Places.Revisions(place)
	if err != nil {
		return false, err
	}
	for _, r := range revisions {
		if r.Actor.Run == p.run.ID && r.Push != "" {
			p.settle(outcome, places.Outcome{ID: r.Push, Verdict: jailer.Promoted}, r.Head)
			return true, nil
		}
	}
	held, err := p.repo.Jailer.Pushes(jailer.Held, maxHeldToCompare)
	for _, push := range held {
		if push.Actor.Run == p.run.ID {
			p.settle(outcome, places.Outcome{ID: push.ID, Verdict: jailer.Held, Findings: push.Findings}, push.Updates[0].New)
			return true, nil
		}
	}
	return false, err
}

// onto joins the run's tip to whatever the Place's head has become.
func (r *result) onto(ctx context.Context, head, tip object.ID) (object.ID, error) {
	if head == r.run.Base {
		return tip, nil
	}
	forward, err := r.objects.History().Reaches(head, r.run.Base)
	if err != nil {
		return tip, err
	}
	ours, commit := head, object.Commit{Parents: []object.ID{head, tip}, Message: "Merge run " + r.run.ID + " into " + r.run.Place}
	if !forward {
		// The Place was rewritten. A merge would bring back what that dropped, so only the run's change goes on top.
		tree, err := object.TreeOf(r.objects, head)
		if err != nil {
			return tip, err
		}
		if ours, err = r.objects.PutCommit(r.signer, object.Commit{Tree: tree, Parents: []object.ID{r.run.Base}, Message: "Stand in\n"}); err != nil {
			return tip, err
		}
		commit = object.Commit{Parents: []object.ID{head}, Message: strings.Join(r.messages, "\n\n")}
	}
	var conflicts []string
	if commit.Tree, conflicts, err = r.objects.Merge(ctx, ours, tip); err != nil {
		return tip, err
	}
	if len(conflicts) > 0 {
		list := text.Line(strings.Join(conflicts[:min(len(conflicts), maxListedPaths)], ", "))
		if more := len(conflicts) - maxListedPaths; more > 0 {
			list += fmt.Sprintf(" and %d more", more)
		}
		return tip, fault.New(fault.Conflict, "the Place %s moved meanwhile, and the run's work conflicts with it in %s", r.run.Place, list).
			Hint("`run diff` prints the work as a patch; apply it by hand, or start a new run")
	}
	return r.sign(commit, nil)
}
