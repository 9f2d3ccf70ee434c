package jailer

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/refs"
)

var sensitivePaths = []string{".bailey", ".agents/setup", ".agents/resume", ".github/workflows"}

// Sensitive reports whether a path decides what is allowed or what runs unattended: one of the
// sensitive paths, anything in it, or a file or link where one of their folders belongs.
func Sensitive(path string) bool {
	// A checkout may ignore case, and Windows takes a backslash for a slash.
	path = strings.ToLower(strings.ToUpper(strings.ReplaceAll(path, `\`, "/"))) + "/"
	return slices.ContainsFunc(sensitivePaths, func(sensitive string) bool {
		return strings.HasPrefix(path, sensitive+"/") || strings.HasPrefix(sensitive+"/", path)
	})
}

func (t *trial) checkSensitivePaths(ctx context.Context, w *work) error {
	if t.Pusher.Human() {
		return nil
	}
	rule := waivable{ruleSensitivePath, true, func(a policy.Actor) bool { return a.Agent }}
	edits, err := w.uncovered(ctx, rule, matching(w.edits(), Sensitive))
	for _, e := range edits {
		f := e.finding(ruleSensitivePath, "An agent's change to this path needs a maintainer's consent. To do without, take the change out and push again.")
		f.Verdict = Held
		t.report.add(f)
	}
	return err
}

func matching(edits []edit, matches func(path string) bool) []edit {
	return slices.DeleteFunc(edits, func(e edit) bool { return !matches(e.Path) })
}

func (t *trial) checkOwnRules(ctx context.Context, w *work) error {
	actor := policy.Actor{Name: t.Pusher.Name, Owner: t.Pusher.Owner, Agent: !t.Pusher.Human()}
	for i := range t.policy.Rules {
		if rule := &t.policy.Rules[i]; rule.AppliesTo(actor) {
			if err := t.checkOwnRule(ctx, w, rule, actor); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *trial) checkOwnRule(ctx context.Context, w *work, rule *policy.Rule, actor policy.Actor) error {
	asWaivable := waivable{rule.Name, rule.Hold, rule.AppliesTo}
	edits := w.edits()
	if rule.HasPaths() {
		edits = matching(edits, rule.MatchesPath)
	}
	edits, err := w.uncovered(ctx, asWaivable, edits)
	if err != nil || (rule.HasPaths() && len(edits) == 0) {
		return err
	}
	covered, err := w.waivers(ctx, asWaivable)
	if err != nil {
		return err
	}
	allLetThrough := len(edits) == 0 && len(covered.commits) > 0
	if allLetThrough && (!w.forced || !rule.HasCondition()) {
		return nil
	}
	if rule.HasCondition() {
		facts, err := t.factsOf(ctx, w, covered, edits)
		if err != nil {
			return err
		}
		facts.Actor, facts.Ref, facts.Forced = actor, w.ref, w.forced
		facts.Branch, _ = strings.CutPrefix(w.ref, refs.Heads)
		if holds, err := conditionHolds(ctx, rule, facts, allLetThrough); err != nil && ctx.Err() == nil {
			t.report.add(Finding{Rule: rule.Name, Ref: w.ref, Commit: commitName(w.New), Message: conditionFailed(err)})
			return nil
		} else if !holds {
			return err
		}
	}
	t.reportOwnRule(w, rule, edits)
	return nil
}

// conditionHolds asks, of a push that is new only in being forced, whether that is what the rule minds.
func conditionHolds(ctx context.Context, rule *policy.Rule, facts policy.Facts, onlyForced bool) (bool, error) {
	holds, err := rule.Holds(ctx, facts)
	if !holds || !onlyForced {
		return holds, err
	}
	facts.Forced = false
	anyway, err := rule.Holds(ctx, facts)
	return !anyway && err == nil, err
}

func conditionFailed(err error) string {
	cause, _, _ := strings.Cut(err.Error(), "\n")
	return fmt.Sprintf("The rule's condition could not be decided (%s). Push less at once, or ask a maintainer to correct the rule.", cause)
}

func (t *trial) reportOwnRule(w *work, rule *policy.Rule, edits []edit) {
	verdict, message := Discarded, "The policy forbids this change. Take it out and push again."
	if rule.Hold {
		verdict, message = Held, "The policy wants a maintainer to see this change. To do without, take it out and push again."
	}
	message = cmp.Or(rule.Message, message)
	if !rule.HasPaths() {
		t.report.add(Finding{Rule: rule.Name, Verdict: verdict, Ref: w.ref, Commit: commitName(w.New), Message: message})
		return
	}
	for _, e := range edits {
		f := e.finding(rule.Name, message)
		f.Verdict = verdict
		t.report.add(f)
	}
}
