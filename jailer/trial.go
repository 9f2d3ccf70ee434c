package jailer

import (
	"context"
	"fmt"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// trial is the judging of one push.
type trial struct {
	Push
	policy *trunkPolicy
	files  []File
	report *report
	large  *largeFiles

	differ  object.Differ
	commits map[object.ID]*commit
	clean   map[object.ID]bool // commits whose content passed, for another ref of the push
	lines   map[transition]object.LineCount
	pushed  map[string]object.ID // the new value of each ref in the push, once a rule has asked

	promoting bool // a Place, which has been judged as pushes before
}

func newTrial(push Push, rules *trunkPolicy, files []File) *trial {
	return &trial{
		Push: push, policy: rules, files: files, report: newReport(), differ: object.Differ{Source: push.Objects},
		commits: map[object.ID]*commit{}, clean: map[object.ID]bool{}, lines: map[transition]object.LineCount{},
	}
}

func (t *trial) judgePush(ctx context.Context) error {
	if err := t.checkTexts(ctx); err != nil {
		return err
	}
	if len(t.Updates) == 0 {
		return nil
	}
	if t.Objects.Imported() && t.Trunk == "" {
		// Nothing checked these objects for defects.
		return fault.New(fault.Conflict, "another import finished first").Hint("fetch, then push again")
	}
	if err := t.Objects.Connect(ctx, plain(t.Updates)); err != nil {
		return err
	}
	if t.Trunk != "" {
		return t.judgeImport(ctx)
	}
	fixesPolicy := false
	for _, u := range t.Updates {
		touched, err := t.judgeUpdate(ctx, u)
		if err != nil {
			return err
		}
		fixesPolicy = fixesPolicy || touched
	}
	t.checkTrunkPolicy(fixesPolicy)
	for _, defect := range t.Objects.Defects() {
		t.malformed(defect.Object, defect.Problem)
	}
	return nil
}

func (t *trial) judgeUpdate(ctx context.Context, u Update) (touchesPolicy bool, err error) {
	tip, kind, err := t.checkTarget(ctx, u)
	if err != nil {
		return false, err
	}
	old, oldKind := u.Old, object.KindCommit
	if !old.IsZero() {
		if old, oldKind, _, err = object.Peel(t.Objects, old); err != nil {
			return false, err
		}
	}
	if oldKind != object.KindCommit {
		old = object.ID{}
	}
	forced := !old.IsZero()
	if forced && kind == object.KindCommit {
		forward, err := t.Objects.History().Reaches(tip, old)
		if forced = !forward; err != nil {
			return false, err
		}
	}
	if err := t.checkRef(u, forced); err != nil || tip.IsZero() {
		return false, err
	}
	w, err := t.workOf(ctx, u.Ref, span{t.At.TrunkTip(), old, tip}, kind)
	if err != nil {
		return false, err
	}
	w.forced, w.waivers = forced, t.waiversOf(u.Ref, u.Waivers)
	w.settled = t.policy.protects(t.Push, strings.TrimPrefix(u.Ref, refs.Heads))
	if w.isBranch() && !w.settled && len(t.policy.Rules) > 0 {
		if w.carried, err = t.Objects.History().Range(tip, w.Trunk); err != nil {
			return false, err
		}
	}
	return t.judgeWork(ctx, w)
}

func (t *trial) judgeWork(ctx context.Context, w *work) (touchesPolicy bool, err error) {
	for _, check := range []func(context.Context, *work) error{t.checkPurged, t.checkContent, t.checkSensitivePaths, t.checkOwnRules} {
		if err := check(ctx, w); err != nil {
			return false, err
		}
	}
	if !w.isBranch() {
		return false, nil
	}
	changes := w.blamed(w.net)
	for _, f := range t.files {
		if _, err := t.checkFormat(f, w.New, changes); err != nil {
			return false, err
		}
	}
	return t.checkFormat(policyFile, w.New, changes)
}

// judgeImport skips the history. Only the policy at the trunk's tip counts, since it is about to rule.
func (t *trial) judgeImport(ctx context.Context) error {
	for _, u := range t.Updates {
		if _, _, err := t.checkTarget(ctx, u); err != nil {
			return err
		}
		if !t.checkNamespace(u) || u.Ref != refs.Heads+t.Trunk {
			continue
		}
		var err error
		if t.policy, err = readPolicy(t.Objects, u.New, nil); err != nil {
			return err
		}
		t.reportMistakes(policyFile, u.New, t.policy.mistakes)
		if !t.policy.file.Exists() {
			if err := t.findMisnamed(policyFile, u.New); err != nil {
				return err
			}
		}
	}
	return t.findLarge(ctx)
}

// checkTarget follows an update's tags, and returns what is at the end of them.
func (t *trial) checkTarget(ctx context.Context, u Update) (object.ID, object.Kind, error) {
	if u.New.IsZero() {
		return object.ID{}, 0, nil
	}
	if err := t.checkName(ctx, u); err != nil {
		return object.ID{}, 0, err
	}
	target, kind, tags, err := object.Peel(t.Objects, u.New)
	if err != nil {
		return object.ID{}, 0, err
	}
	if !strings.HasPrefix(u.Ref, refs.Tags) && (kind != object.KindCommit || len(tags) > 0) {
		t.report.add(Finding{Rule: ruleMalformed, Ref: u.Ref, Message: "Only a tag may point to something other than a commit. Push a commit to this ref."})
	}
	if t.Trunk == "" {
		err = t.checkTags(ctx, u.Ref, tags)
	}
	return target, kind, err
}

// checkTrunkPolicy stops all but the repair while the trunk's policy cannot be read.
func (t *trial) checkTrunkPolicy(repairs bool) {
	if len(t.policy.mistakes) == 0 || (repairs && t.Pusher.Maintainer) {
		return
	}
	first := t.policy.mistakes[0]
	t.report.add(Finding{Rule: ruleInvalidPolicy, Commit: commitName(t.policy.commit), Path: policy.Path, Line: first.Line,
		Message: fmt.Sprintf("The trunk's policy is invalid (%s), so nothing can be judged: %s.", first.Message, fixTrunkPolicy(t.At))})
}

// malformed reports a broken object, with the commit and path that bring it if they can be found.
func (t *trial) malformed(id object.ID, problem string) {
	if id.IsZero() {
		t.report.add(Finding{Rule: ruleMalformed, Message: fmt.Sprintf("Git rejects the push: %s. `git fsck --strict` shows the object in your clone.", problem)})
		return
	}
	f := Finding{Rule: ruleMalformed, Message: fmt.Sprintf(
		"Git rejects object %s: %s. Rewrite the commit that brings it; `git fsck --strict` shows it in your clone.", id.Short(), problem)}
	if t.report.isFull(ruleMalformed) {
		t.report.add(f) // only counted, so not worth the search
		return
	}
	for _, c := range t.commits {
		if path, brings := c.brings(t.Objects, id); brings && (f.Commit == "" || c.order < f.order) {
			f.Commit, f.Path, f.order = c.id.String(), path, c.order
		}
	}
	t.report.add(f)
}
