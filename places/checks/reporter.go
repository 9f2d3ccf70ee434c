package checks

import (
	"context"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

const (
	maxURLBytes     = 2048
	maxSummaryBytes = 32 << 10
)

// Wanted is a check that waits for its reporter.
type Wanted struct {
	Name, Ref, Target string
	Commit            object.ID
	Places            []string
	Queued            bool
}

// Verdict is what a reporter says of one check on one commit.
type Verdict struct {
	Commit       object.ID
	Check        string
	Passed       bool
	URL, Summary string
}

// Reporters is the side of a [Runner] that outside CI sees.
type Reporters struct{ runner *Runner }

// Reporters has no effects.
func (r *Runner) Reporters() Reporters { return Reporters{r} }

// Wanted lists what waits for an actor's report, oldest first.
func (o Reporters) Wanted(reporter refs.Actor) (list []Wanted, err error) {
	if err := o.runner.store.Repo.Snapshot().AtHome("list the checks that wait for a report"); err != nil {
		return nil, err
	}
	// Whoever has seen the event must find its request here.
	o.runner.publishing.Lock()
	defer o.runner.publishing.Unlock()
	listed := map[resultID]bool{}
	for _, t := range o.runner.unreported() {
		if reporter.Run != "" || !strings.EqualFold(t.Reporter, reporter.Name) || listed[t.id()] {
			continue
		}
		listed[t.id()] = true
		a := t.attempt
		wanted := Wanted{Name: t.Name, Ref: a.ref(), Target: a.Target, Commit: a.Commit, Queued: a.Queued}
		for _, p := range a.Places {
			wanted.Places = append(wanted.Places, p.Name)
		}
		list = append(list, wanted)
	}
	return list, nil
}

func (r *Runner) unreported() []*task {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.requested), func(t *task) bool { return t.result != nil })
}

// Report takes the result of a check that waits for it.
func (o Reporters) Report(ctx context.Context, by identity.Principal, v Verdict) error {
	if err := o.runner.store.Repo.Snapshot().AtHome("report a check"); err != nil {
		return err
	}
	if err := v.validate(); err != nil {
		return err
	}
	key, err := o.checkReporter(by, v.Check)
	if err != nil {
		return err
	}
	o.runner.publishing.Lock()
	defer o.runner.publishing.Unlock()
	tasks := slices.DeleteFunc(o.runner.unreported(), func(t *task) bool { return t.key != key || t.attempt.Commit != v.Commit })
	if len(tasks) == 0 {
		return fault.New(fault.Conflict, "the check %s does not wait for a report on commit %s", v.Check, v.Commit.Short()).
			Hint("it may have been reported, timed out or been replaced; `check list {repo}` shows the commits that wait")
	}
	if err := o.checkIndependent(by, tasks[0].attempt); err != nil {
		return err
	}
	objects := o.runner.store.Repo.NewQuarantine()
	defer objects.Close()
	report := Notice{Kind: KindReport, Commit: v.Commit, Checks: []string{tasks[0].Name}, Passed: v.Passed, URL: v.URL, Summary: v.Summary}
	if err := o.runner.writeNotice(ctx, by, objects, report); err != nil {
		return err
	}
	result := places.Result{Name: tasks[0].Name, Key: key, Commit: v.Commit, URL: v.URL, Output: v.Summary, Seconds: secondsSince(tasks[0].attempt.started), Time: time.Now().UTC()}
	if !v.Passed {
		result.ExitCode, result.Stopped = 1, by.Name+" reported a failure"
	}
	o.runner.update(func() {
		for _, t := range tasks {
			t.result = &result
			o.runner.recent.add(t.id(), result)
		}
	})
	return nil
}

func (v Verdict) validate() error {
	if len(v.Summary) > maxSummaryBytes || len(v.URL) > maxURLBytes {
		return fault.New(fault.Limit, "a report takes a summary of up to %d bytes, and a URL of up to %d", maxSummaryBytes, maxURLBytes).Hint("shorten it")
	}
	if !utf8.ValidString(v.Summary) {
		return fault.New(fault.Invalid, "the summary is not UTF-8").Hint("send it as UTF-8")
	}
	if v.URL == "" {
		return nil
	}
	link, err := url.Parse(v.URL)
	if err != nil || (link.Scheme != "http" && link.Scheme != "https") || link.Host == "" || link.User != nil || text.Line(v.URL) != v.URL {
		return fault.New(fault.Invalid, "--url is not the address of a page").Hint("give one that starts with https:// or http://, and holds no password")
	}
	return nil
}

// checkReporter returns the key of a check that the policy, as it is now, lets the caller report.
func (o Reporters) checkReporter(by identity.Principal, name string) (key string, err error) {
	rules := o.runner.store.Policy()
	if rules.Invalid != nil {
		return "", rules.Invalid
	}
	for i, check := range rules.Checks {
		switch {
		case !strings.EqualFold(check.Name, name):
		case check.Reporter == "":
			return "", fault.New(fault.Denied, "the forge runs the check %s itself, and takes no report of it", check.Name).Hint("`place check {repo} PLACE` runs it")
		case by.Run != "":
			return "", fault.New(fault.Denied, "a run cannot report a check").Hint("%s must report it from outside the forge", check.Reporter)
		case !strings.EqualFold(check.Reporter, by.Name):
			return "", fault.New(fault.Denied, "only %s may report the check %s", check.Reporter, check.Name).Hint("use that actor's token or key")
		default:
			return rules.CheckKeys[i], nil
		}
	}
	return "", fault.New(fault.NotFound, "the policy has no check named %.100q", jailer.Mask(name)).Hint("`check list {repo}` shows what waits for your report")
}

// checkIndependent refuses a reporter whose own work is in the commit.
func (o Reporters) checkIndependent(by identity.Principal, a *attempt) error {
	for _, then := range a.Places {
		now, err := o.runner.store.Find(then.ID)
		if err != nil {
			return err
		}
		if slices.Contains(now.Contributors(), by.Name) || slices.Contains(now.Authors, by.Name) {
			return fault.New(fault.Denied, "%s has owned or pushed to %s, and so cannot report its checks", by.Name, now.Name).
				Hint("the policy's reporter should be an actor that does nothing else; someone else must push this work as a new Place")
		}
	}
	return nil
}
