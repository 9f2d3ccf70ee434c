package places_test

import (
	"testing"

	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/checks"
)

func TestASilentReporterLandsNothingAndARunCannotStandInForIt(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{policy.Path: "promotion: {checks: [{name: ci, reporter: ci-bot, timeout: 10ms}]}\n"}, nil)
	f.propose("work")
	p := f.until("work", isChecked)
	f.refused(f.checks.Report(f.ctx, f.as("ci-bot/run"), checks.Verdict{Commit: p.Checked.Results[0].Commit, Check: "ci", Passed: true}), "a run cannot report")
	f.refused(f.promote("work", places.Promotion{}), "no report from ci-bot")
}
