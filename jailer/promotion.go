package jailer

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// Promotion is a Place about to land on a protected branch.
type Promotion struct {
	At      *refs.Snapshot
	Objects *refs.Quarantine
	// Author represents everyone who wrote the Place, with all their keys. The rules apply to the author, not to the promoter.
	Author  Pusher
	Branch  string
	Head    object.ID
	Waivers []Waiver
	Result  object.ID // the forge's merge or squash commit
	Squash  bool

	Target string    // the branch; the trunk if empty
	Onto   object.ID // the commit that Result builds on; the branch's tip if zero
	// Base is set for a part of a stack, to where its own change begins. Then only that change is judged, which serves
	// to preview it. It is judged again, with its merge, once the parts beneath it have landed.
	Base object.ID
}

// JudgePromotion judges a Place again, by the trunk's policy of this moment, and then what merging it adds.
func (j *Jailer) JudgePromotion(ctx context.Context, p Promotion) (*Judgement, error) {
	p.Target = cmp.Or(p.Target, p.At.Trunk())
	p.Onto = cmp.Or(p.Onto, p.At.Get(refs.Heads+p.Target))
	forward, err := p.Objects.History().Reaches(p.Result, p.Onto)
	if err != nil {
		return nil, err
	}
	if !forward && !p.Onto.IsZero() {
		return nil, fmt.Errorf("the promotion of %s does not build on the tip of %s", p.Branch, p.Target)
	}
	target := refs.Update{Ref: refs.Heads + p.Target, Old: p.Onto, New: p.Result}
	branch := refs.Update{Ref: refs.Heads + p.Branch, Old: p.Head}
	push := Push{At: p.At, Objects: p.Objects, Pusher: p.Author, Updates: []Update{{Update: target}, {Update: branch}}}
	return j.judge(ctx, push, func(j *judge, ctx context.Context) error {
		j.promoting = true
		w, err := j.promotedWork(ctx, p)
		if err != nil {
			return err
		}
		repairs, err := j.judgeWork(ctx, w)
		j.checkTrunkPolicy(repairs)
		return err
	})
}

func (j *judge) promotedWork(ctx context.Context, p Promotion) (*work, error) {
	ref := refs.Heads + p.Branch
	w, err := j.reader.workOf(ctx, ref, span{Trunk: cmp.Or(p.Base, p.Onto), New: p.Head}, object.KindCommit)
	if err != nil {
		return nil, err
	}
	w.waivers = j.reader.waiversOf(ref, p.Waivers)
	if p.Squash {
		w.commits = []*commit{{id: p.Head, ours: true, edits: w.fresh}}
	}
	if !p.Base.IsZero() {
		return w, nil
	}
	// Merging can touch a path that the Place never did, by following a rename on the trunk.
	merge := &commit{id: p.Result, order: len(j.reader.commits) + 1, ours: true}
	if merge.edits, err = j.reader.netDiff(ctx, merge, p.Onto); err != nil {
		return nil, err
	}
	changed := map[string]object.Node{}
	for _, e := range w.net {
		changed[e.Path] = e.To
	}
	var bothChanged []edit
	merge.edits = slices.DeleteFunc(merge.edits, func(e edit) bool {
		to, known := changed[e.Path]
		if known && to != e.To {
			e.From = append(e.From, to)
			bothChanged = append(bothChanged, e)
		}
		return known
	})
	w.commits, w.net, w.New = append(w.commits, merge), append(w.net, merge.edits...), p.Result
	// Where both sides changed a file, its path has been judged, but its content is new.
	return w, j.checkContent(ctx, &work{commits: []*commit{{ours: true, edits: bothChanged}}, waivers: w.waivers})
}
