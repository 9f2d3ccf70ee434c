package jailer

import (
	"context"
	"slices"

	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/refs/object"
)

// Waiver records a move of a branch that a maintainer let through. It covers the changes that the
// move brought, from the same content to the same content, in whichever commit they turn up later.
type Waiver struct {
	Trunk object.ID `json:"trunk,omitzero"`
	Old   object.ID `json:"old,omitzero"`
	New   object.ID `json:"new"`
	// One of these says how it was let through.
	Released   []string `json:"released,omitempty"`   // the rules that had held it
	Maintainer string   `json:"maintainer,omitempty"` // pushed it, so only the rules for them apply
	Imported   bool     `json:"imported,omitempty"`
}

// waivable is what a waiver needs to know of a rule.
type waivable struct {
	name      string
	holds     bool
	appliesTo func(policy.Actor) bool // nil for everyone
}

func (w Waiver) waives(rule waivable) bool {
	return w.Imported || (rule.holds && slices.Contains(w.Released, rule.name)) ||
		(w.Maintainer != "" && rule.appliesTo != nil && !rule.appliesTo(policy.Actor{Name: w.Maintainer}))
}

// waivers returns what is waived for a rule. It does the work only when a rule is about to fire, which is rare.
type waivers func(context.Context, waivable) (*cover, error)

type cover struct {
	commits     map[object.ID]bool
	transitions map[transition]bool
	// outcomes are the net changes. Consent to those does not cover the states between the commits.
	outcomes map[transition]bool
	// reached is the latest covered content of each path, by what the path held at the merge base.
	reached map[transition]object.Node
}

func (r *changeReader) waiversOf(ref string, list []Waiver) waivers {
	covers := map[string]*cover{}
	return func(ctx context.Context, rule waivable) (*cover, error) {
		if c := covers[rule.name]; c != nil {
			return c, nil
		}
		c := &cover{map[object.ID]bool{}, map[transition]bool{}, map[transition]bool{}, map[transition]object.Node{}}
		for _, waiver := range list {
			if !waiver.waives(rule) {
				continue
			}
			w, err := r.workOf(ctx, ref, span{waiver.Trunk, waiver.Old, waiver.New}, object.KindCommit)
			if err != nil {
				return nil, err
			}
			c.add(w)
		}
		covers[rule.name] = c
		return c, nil
	}
}

func (c *cover) add(w *work) {
	for _, commit := range w.commits {
		c.commits[commit.id] = true
	}
	for _, e := range w.edits() {
		c.transitions[e.transition()] = true
	}
	for _, e := range w.fresh {
		c.outcomes[e.transition()] = true
		c.reached[transition{path: e.Path, from: e.From[0]}] = e.To
	}
}

func (c *cover) covers(e edit) bool {
	if e.net {
		return c.outcomes[e.transition()]
	}
	return c.transitions[e.transition()]
}

// uncovered drops the edits that are waived.
func (w *work) uncovered(ctx context.Context, rule waivable, edits []edit) ([]edit, error) {
	if len(edits) == 0 {
		return nil, nil
	}
	c, err := w.waivers(ctx, rule)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(edits, c.covers), nil
}
