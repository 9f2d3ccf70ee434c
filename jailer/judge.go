package jailer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/lfs"
	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/crypto/ssh"
)

const maxJudgingTime = 10 * time.Minute

var errTooSlow = fault.New(fault.Limit, "judging took longer than the limit of %v", maxJudgingTime).Hint("send the work in smaller parts")

// judge applies the rules to one push.
type judge struct {
	Push
	policy  *trunkPolicy
	files   []File
	forge   ssh.PublicKey // signs the copies of commits that the forge rebases
	report  *report
	lfs     *lfsObjects
	reader  *changeReader
	scanner scanner

	clean  map[object.ID]bool // commits whose content passed, for another ref of the push
	lines  map[transition]object.LineCount
	pushed map[string]object.ID // the new value of each ref in the push, once a rule has asked

	promoting bool // it is a promotion, whose commits have already been judged as pushes
}

func (j *judge) judgePush(ctx context.Context) error {
	if err := j.checkTexts(ctx); err != nil {
		return err
	}
	if len(j.Updates) == 0 {
		return nil
	}
	if j.Objects.Imported() && j.Trunk == "" {
		// Nothing checked these objects for defects.
		return fault.New(fault.Conflict, "another import finished first").Hint("fetch, then push again")
	}
	if err := j.Objects.Connect(ctx, refUpdates(j.Updates)); err != nil {
		return err
	}
	if j.Trunk != "" {
		return j.judgeImport(ctx)
	}
	fixesPolicy := false
	for _, u := range j.Updates {
		touched, err := j.judgeUpdate(ctx, u)
		if err != nil {
			return err
		}
		fixesPolicy = fixesPolicy || touched
	}
	j.checkTrunkPolicy(fixesPolicy)
	for _, defect := range j.Objects.Defects() {
		j.malformed(defect.Object, defect.Problem)
	}
	return nil
}

func (j *judge) judgeUpdate(ctx context.Context, u Update) (touchesPolicy bool, err error) {
	tip, kind, err := j.checkTarget(ctx, u)
	if err != nil {
		return false, err
	}
	old, oldKind := u.Old, object.KindCommit
	if !old.IsZero() {
		if old, oldKind, _, err = object.Peel(j.Objects, old); err != nil {
			return false, err
		}
	}
	if oldKind != object.KindCommit {
		old = object.ID{}
	}
	forced := !old.IsZero()
	if forced && kind == object.KindCommit {
		forward, err := j.Objects.History().Reaches(tip, old)
		if forced = !forward; err != nil {
			return false, err
		}
	}
	if err := j.checkRef(u, forced); err != nil || tip.IsZero() {
		return false, err
	}
	w, err := j.reader.workOf(ctx, u.Ref, span{cmp.Or(u.Target, j.At.TrunkTip()), old, tip}, kind)
	if err != nil {
		return false, err
	}
	w.forced, w.waivers = forced, j.reader.waiversOf(u.Ref, u.Waivers)
	w.protected = j.policy.protects(j.Push, strings.TrimPrefix(u.Ref, refs.Heads))
	if w.isBranch() && !w.protected && len(j.policy.Rules) > 0 {
		if w.counted, err = j.Objects.History().Range(tip, w.Trunk); err != nil {
			return false, err
		}
	}
	return j.judgeWork(ctx, w)
}

func (j *judge) judgeWork(ctx context.Context, w *work) (touchesPolicy bool, err error) {
	for _, check := range []func(context.Context, *work) error{j.checkPurged, j.checkContent, j.checkSensitivePaths, j.checkOwnRules} {
		if err := check(ctx, w); err != nil {
			return false, err
		}
	}
	if !w.isBranch() {
		return false, nil
	}
	changes := w.attributed(w.net)
	for _, f := range j.files {
		if _, err := j.checkFormat(f, w.New, changes); err != nil {
			return false, err
		}
	}
	return j.checkFormat(policyFile, w.New, changes)
}

// judgeImport does not judge the history. It checks only the refs, and the policy that the trunk's tip brings into force.
func (j *judge) judgeImport(ctx context.Context) error {
	for _, u := range j.Updates {
		if _, _, err := j.checkTarget(ctx, u); err != nil {
			return err
		}
		if !j.checkNamespace(u) || u.Ref != refs.Heads+j.Trunk {
			continue
		}
		var err error
		if j.policy, err = readPolicy(j.Objects, u.New, nil); err != nil {
			return err
		}
		j.reportMistakes(policyFile, u.New, j.policy.mistakes)
		if !j.policy.file.Exists() {
			if err := j.findMisnamed(policyFile, u.New); err != nil {
				return err
			}
		}
	}
	return j.findLFS(ctx)
}

// checkTarget follows an update's tags, and returns what is at the end of them.
func (j *judge) checkTarget(ctx context.Context, u Update) (object.ID, object.Kind, error) {
	if u.New.IsZero() {
		return object.ID{}, 0, nil
	}
	if err := j.checkName(ctx, u); err != nil {
		return object.ID{}, 0, err
	}
	target, kind, tags, err := object.Peel(j.Objects, u.New)
	if err != nil {
		return object.ID{}, 0, err
	}
	if !strings.HasPrefix(u.Ref, refs.Tags) && (kind != object.KindCommit || len(tags) > 0) {
		j.report.add(Finding{Rule: ruleMalformed, Ref: u.Ref, Message: "Only a tag may point to something other than a commit. Push a commit to this ref."})
	}
	if j.Trunk == "" {
		err = j.checkTags(ctx, u.Ref, tags)
	}
	return target, kind, err
}

// checkTrunkPolicy refuses every push while the trunk's policy is invalid, except a maintainer's correction of it.
func (j *judge) checkTrunkPolicy(repairs bool) {
	if len(j.policy.mistakes) == 0 || (repairs && j.Pusher.Maintainer) {
		return
	}
	first := j.policy.mistakes[0]
	j.report.add(Finding{Rule: ruleInvalidPolicy, Commit: commitName(j.policy.commit), Path: policy.Path, Line: first.Line,
		Message: fmt.Sprintf("The trunk's policy is invalid (%s), so nothing can be judged: %s.", first.Message, fixTrunkPolicy(j.At))})
}

// malformed reports a broken object, with the commit and path that bring it if they can be found.
func (j *judge) malformed(id object.ID, problem string) {
	if id.IsZero() {
		j.report.add(Finding{Rule: ruleMalformed, Message: fmt.Sprintf("Git rejects the push: %s. `git fsck --strict` shows the object in your clone.", problem)})
		return
	}
	f := Finding{Rule: ruleMalformed, Message: fmt.Sprintf(
		"Git rejects object %s: %s. Rewrite the commit that brings it; `git fsck --strict` shows it in your clone.", id.Short(), problem)}
	if j.report.isFull(ruleMalformed) {
		j.report.add(f) // only counted, so not worth the search
		return
	}
	for _, c := range j.reader.commits {
		if path, brings := c.brings(j.Objects, id); brings && (f.Commit == "" || c.order < f.order) {
			f.Commit, f.Path, f.order = c.id.String(), path, c.order
		}
	}
	j.report.add(f)
}

// Judge applies every rule to a push. A push that cannot be judged gives an error.
func (j *Jailer) Judge(ctx context.Context, push Push) (*Judgement, error) {
	return j.judge(ctx, push, (*judge).judgePush)
}

func (j *Jailer) judge(ctx context.Context, push Push, apply func(*judge, context.Context) error) (*Judgement, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, maxJudgingTime, errTooSlow)
	defer cancel()
	rules, err := j.policyAt(push.At)
	if err != nil {
		return nil, err
	}
	prunes := j.prunes.Load()
	one := &judge{
		Push: push, policy: rules, files: j.files, forge: j.repo.Forge().PublicKey, report: newReport(), clean: map[object.ID]bool{}, lines: map[transition]object.LineCount{},
		scanner: scanner{values: j.Secrets.Values()},
		lfs:     &lfsObjects{store: j.repo.LFS(), actor: push.Pusher.Name, wanted: map[lfs.OID]lfs.Want{}},
		reader:  newChangeReader(push.Objects, push.At),
	}
	err = apply(one, ctx)
	if broken, ok := errors.AsType[*object.MalformedError](err); ok {
		one.malformed(broken.ID, broken.Problem)
	} else if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	} else if err != nil {
		return nil, err
	}
	verdict, findings := one.report.close(j.Mask)
	return &Judgement{Verdict: verdict, Findings: findings, push: push, policy: one.policy, lfs: one.lfs, mask: j.Mask, prunes: prunes}, nil
}

func refUpdates(updates []Update) []refs.Update {
	out := make([]refs.Update, len(updates))
	for i, u := range updates {
		out[i] = u.Update
	}
	return out
}
