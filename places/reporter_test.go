package places_test

import (
	"testing"
	"time"

	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/checks"
)

func TestASilentReporterLandsNothingAndARunCannotStandInForIt(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{policy.Path: "promotion: {checks: [{name: ci, reporter: ci-bot, timeout: 10ms}]}\n"}, nil)
	f.propose("work")
	p := f.until("work", isChecked)
	f.refused(f.checks.Reporters().Report(f.ctx, f.as("ci-bot/run"), checks.Verdict{Commit: p.Checked.Results[0].Commit, Check: "ci", Passed: true}), "a run cannot report")
	f.refused(f.promote("work", places.Promotion{}), "no report from ci-bot")
}

func TestAFormerOwnerCannotReport(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{policy.Path: "promotion: {checks: [{name: ci, reporter: agent-2}]}\n"}, nil)
	f.push("agent-1", "work", f.trunk(), files{"a": "text\n"})
	for _, owner := range []string{"agent-2", "agent-1"} {
		_, err := places.Edit{Owner: owner}.Apply(f.ctx, f.Store, f.as("admin"), "work", "")
		f.must(err)
	}
	reporter := f.as("agent-2")
	var wanted []checks.Wanted
	for len(wanted) == 0 {
		time.Sleep(time.Millisecond) // the Place's record does not say that a report has been asked for
		var err error
		wanted, err = f.checks.Reporters().Wanted(reporter.Actor)
		f.must(err)
	}
	f.refused(f.checks.Reporters().Report(f.ctx, reporter, checks.Verdict{Commit: wanted[0].Commit, Check: "ci", Passed: true}), "cannot report its checks")
}
