// Package checks handles the operations on single checks: reading their output, and reporting them from outside.
package checks

import (
	"cmp"
	"context"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/places/checks"
	"github.com/bailey-forge/bailey/refs/object"
)

// Feature is what the package adds to a forge.
func Feature() ops.Feature {
	return ops.Feature{Ops: []ops.Op{
		ops.Handle(api.CheckLogsOp, checkLogs, func(w *command.Printer, log api.CheckLog) {
			if log.Done && log.Reason != "" {
				w.Block("bailey: " + log.Reason)
			}
		}),
		ops.Handle(api.CheckListOp, checkList, view.Table("CHECK COMMIT REF QUEUED PLACES", func(r api.CheckRequest) []string {
			return []string{r.Name, r.Commit, r.Ref, strconv.FormatBool(r.Queued), strings.Join(r.Places, ",")}
		})),
		ops.Handle(api.CheckReportOp, checkReport, func(w *command.Printer, r api.CheckReported) {
			w.Line("Recorded that %s %s on %s.", r.Name, r.State, view.Short(r.Commit))
		}),
	}}
}

func checkLogs(ctx context.Context, c *host.Call, in api.CheckLogs) (api.CheckLog, error) {
	p, err := c.Repo.Places.Find(in.Place)
	if err != nil {
		return api.CheckLog{}, err
	}
	var kept strings.Builder
	var out checks.Output
	if w := cmp.Or(view.LiveText(ctx), io.Writer(&kept)); in.Follow {
		out, err = c.Repo.Checks.Outputs().Follow(ctx, w, p.ID, in.Name, int64(in.From))
	} else {
		out, err = c.Repo.Checks.Outputs().Read(w, p.ID, in.Name, int64(in.From), cmp.Or(int64(in.Max), math.MaxInt64))
	}
	return api.CheckLog{Place: p.Name, Name: out.Name, State: string(out.State), Reason: out.Reason(), URL: out.URL,
		Text: kept.String(), Next: int(out.Next), Size: int(out.Size), Done: out.State.Ended() && out.Next == out.Size}, err
}

func checkList(_ context.Context, c *host.Call, _ api.InRepo) ([]api.CheckRequest, error) {
	wanted, err := c.Repo.Checks.Reporters().Wanted(c.Actor())
	return ops.Each(wanted, func(w checks.Wanted) api.CheckRequest {
		return api.CheckRequest{Name: w.Name, Commit: w.Commit.String(), Ref: w.Ref, Places: w.Places, Target: w.Target, Queued: w.Queued}
	}), err
}

func checkReport(ctx context.Context, c *host.Call, in api.CheckReport) (api.CheckReported, error) {
	if err := c.Authorize(ctx, host.Need{Permission: access.Identify}); err != nil { // anyone may read a public repository
		return api.CheckReported{}, err
	}
	commit, err := object.ParseID(strings.ToLower(in.Commit))
	if err != nil {
		return api.CheckReported{}, fault.New(fault.Invalid, "COMMIT is not the whole hash of a commit").Hint("give one that `check list {repo}` shows")
	}
	caller, err := c.Caller(ctx)
	if err != nil {
		return api.CheckReported{}, err
	}
	verdict := checks.Verdict{Commit: commit, Check: in.Name, Passed: in.State == string(checks.Passed), URL: in.URL, Summary: in.Summary}
	return api.CheckReported{Name: in.Name, Commit: commit.String(), State: in.State}, c.Repo.Checks.Reporters().Report(ctx, caller, verdict)
}
