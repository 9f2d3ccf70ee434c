package jailer

import (
	"context"
	"slices"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// Promotion is a Place about to land on the trunk.
type Promotion struct {
	At      *refs.Snapshot
	Objects *refs.Quarantine
	// Author stands for whoever wrote the Place, with the keys of all of them. The rules apply to
	// the author, not to the promoter.
	Author  Pusher
	Branch  string
	Head    object.ID
	Waivers []Waiver
	Result  object.ID // the forge's merge or squash commit
	Squash  bool
}

// JudgePromotion judges a Place again, by the trunk's policy of this moment, and then what merging it adds.
func (j *Jailer) JudgePromotion(ctx context.Context, p Promotion) (*Judgement, error) {
	trunk := refs.Update{Ref: refs.Heads + p.At.Trunk(), Old: p.At.TrunkTip(), New: p.Result}
	branch := refs.Update{Ref: refs.Heads + p.Branch, Old: p.Head}
	push := Push{At: p.At, Objects: p.Objects, Pusher: p.Author, Updates: []Update{{Update: trunk}, {Update: branch}}}
	return j.try(ctx, push, func(t *trial, ctx context.Context) error {
		t.promoting = true
		w, err := t.promotedWork(ctx, p)
		if err != nil {
			return err
		}
		repairs, err := t.judgeWork(ctx, w)
		t.checkTrunkPolicy(repairs)
		return err
	})
}

func (t *trial) promotedWork(ctx context.Context, p Promotion) (*work, error) {
	ref, trunk := refs.Heads+p.Branch, p.At.TrunkTip()
	w, err := t.workOf(ctx, ref, span{Trunk: trunk, New: p.Head}, object.KindCommit)
	if err != nil {
		return nil, err
	}
	w.waivers = t.waiversOf(ref, p.Waivers)
	if p.Squash {
		w.commits = []*commit{{id: p.Head, ours: true, edits: w.fresh}}
	}
	// Merging can touch a path that the Place never did, by following a rename on the trunk.
	merge := &commit{id: p.Result, order: len(t.commits) + 1, ours: true}
	if merge.edits, err = t.lastingDiff(ctx, merge, trunk); err != nil {
		return nil, err
	}
	changed := map[string]object.Node{}
	for _, e := range w.net {
		changed[e.Path] = e.To
	}
	var blended []edit
	merge.edits = slices.DeleteFunc(merge.edits, func(e edit) bool {
		to, known := changed[e.Path]
		if known && to != e.To {
			e.From = append(e.From, to)
			blended = append(blended, e)
		}
		return known
	})
	w.commits, w.net, w.New = append(w.commits, merge), append(w.net, merge.edits...), p.Result
	// Where both sides changed a file, its path has been judged, but its content is new.
	return w, t.checkContent(ctx, &work{commits: []*commit{{ours: true, edits: blended}}, waivers: w.waivers})
}
