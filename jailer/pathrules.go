package jailer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

var sensitivePaths = append([]string{".bailey", ".agents/setup", ".agents/resume", ".github/workflows"}, policy.CodeOwnersPaths...)

// Sensitive reports whether a path decides what is allowed or what runs unattended: one of the
// sensitive paths, anything in it, or a file or link where one of their folders belongs.
func Sensitive(path string) bool {
	// A checkout may ignore case, and Windows takes a backslash for a slash.
	path = strings.ToLower(strings.ToUpper(strings.ReplaceAll(path, `\`, "/"))) + "/"
	return slices.ContainsFunc(sensitivePaths, func(sensitive string) bool {
		sensitive = strings.ToLower(sensitive)
		return strings.HasPrefix(path, sensitive+"/") || strings.HasPrefix(sensitive+"/", path)
	})
}

func (j *judge) checkSensitivePaths(ctx context.Context, w *work) error {
	if j.Pusher.Human() {
		return nil
	}
	rule := waivable{ruleSensitivePath, true, func(a policy.Actor) bool { return a.Agent }}
	edits, err := w.uncovered(ctx, rule, matching(w.edits(), Sensitive))
	for _, e := range edits {
		f := e.finding(ruleSensitivePath, "An agent's change to this path needs a maintainer's consent. To do without, take the change out and push again.")
		f.Verdict = Held
		j.report.add(f)
	}
	return err
}

func matching(edits []edit, matches func(path string) bool) []edit {
	return slices.DeleteFunc(edits, func(e edit) bool { return !matches(e.Path) })
}

func (j *judge) checkOwnRules(ctx context.Context, w *work) error {
	actor := policy.Actor{Name: j.Pusher.Name, Owner: j.Pusher.Owner, Agent: !j.Pusher.Human()}
	for i := range j.policy.Rules {
		if rule := &j.policy.Rules[i]; rule.AppliesTo(actor) {
			if err := j.checkOwnRule(ctx, w, rule, actor); err != nil {
				return err
			}
		}
	}
	return nil
}

func (j *judge) checkOwnRule(ctx context.Context, w *work, rule *policy.Rule, actor policy.Actor) error {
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
		facts, err := j.factsOf(ctx, w, covered, edits)
		if err != nil {
			return err
		}
		facts.Actor, facts.Ref, facts.Forced = actor, w.ref, w.forced
		facts.Branch, _ = strings.CutPrefix(w.ref, refs.Heads)
		if holds, err := conditionHolds(ctx, rule, facts, allLetThrough); err != nil && ctx.Err() == nil {
			j.report.add(Finding{Rule: rule.Name, Ref: w.ref, Commit: commitName(w.New), Message: conditionFailed(err)})
			return nil
		} else if !holds {
			return err
		}
	}
	j.reportOwnRule(w, rule, edits)
	return nil
}

// conditionHolds evaluates a rule's condition. If all that is new in the push is that it is forced,
// the condition counts only if it would not also hold without the force.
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

func (j *judge) reportOwnRule(w *work, rule *policy.Rule, edits []edit) {
	verdict, message := Discarded, "The policy forbids this change. Take it out and push again."
	if rule.Hold {
		verdict, message = Held, "The policy wants a maintainer to see this change. To do without, take it out and push again."
	}
	message = cmp.Or(rule.Message, message)
	if !rule.HasPaths() {
		j.report.add(Finding{Rule: rule.Name, Verdict: verdict, Ref: w.ref, Commit: commitName(w.New), Message: message})
		return
	}
	for _, e := range edits {
		f := e.finding(rule.Name, message)
		f.Verdict = verdict
		j.report.add(f)
	}
}

// factsOf measures a branch's whole change from the trunk, so that splitting it over several pushes
// gains nothing. What a maintainer has let through is left out.
func (j *judge) factsOf(ctx context.Context, w *work, covered *cover, edits []edit) (policy.Facts, error) {
	var facts policy.Facts
	for _, id := range w.counted {
		if !covered.commits[id] {
			facts.Commits++
		}
	}
	paths := map[string]bool{}
	for _, e := range edits {
		paths[e.Path] = true
	}
	measured := w.net
	if !w.isBranch() {
		measured = w.edits()
	}
	reached := maps.Clone(covered.reached)
	if w.protected {
		for _, e := range w.before {
			reached[transition{path: e.Path, from: e.From[0]}] = e.To
		}
	}
	changed := map[string]bool{}
	for _, e := range measured {
		from := e.From[0]
		if released, ok := reached[transition{path: e.Path, from: from}]; ok {
			from = released
		}
		if from == e.To || covered.covers(e) {
			continue
		}
		paths[e.Path], changed[e.Path] = true, true
		if e.renamed != "" {
			continue
		}
		lines, err := j.countLines(ctx, from, e.To)
		if err != nil {
			return facts, err
		}
		facts.LinesAdded += lines.Added
		facts.LinesDeleted += lines.Deleted
	}
	facts.Paths, facts.FilesChanged = slices.Sorted(maps.Keys(paths)), len(changed)
	return facts, nil
}

// countLines remembers its answers, since each rule with a condition asks the same.
func (j *judge) countLines(ctx context.Context, from, to object.Node) (object.LineCount, error) {
	key := transition{from: from, to: to}
	if lines, ok := j.lines[key]; ok {
		return lines, nil
	}
	if size, err := sizeOf(j.Objects, to); err != nil || size > j.policy.MaxFileSize {
		return object.LineCount{}, err // refused anyway
	}
	lines, err := object.CountLines(ctx, j.Objects, from, to)
	j.lines[key] = lines
	return lines, err
}
