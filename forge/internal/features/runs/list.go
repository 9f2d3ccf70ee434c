package runs

import (
	"cmp"
	"context"
	"slices"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/notice"
	"github.com/bailey-forge/bailey/runs"
)

// listedRecords is how many of each run's latest records a list reads for its steps.
const listedRecords = 20

type listedRun struct {
	repo *host.Repo
	runs.View
}

func (svc *handlers) runList(ctx context.Context, c *host.Call, in api.RunList) ([]api.Run, error) {
	if in.Place != "" && in.Repo == "" {
		return nil, fault.New(fault.Usage, "--place needs a repository").Hint("write run list REPO --place PLACE")
	}
	var all []listedRun
	err := c.EachRepo(ctx, in.Repo, func(repo *host.Repo, _ accounts.Role) error {
		views, err := svc.selectRuns(ctx, repo, in)
		all = append(all, ops.Each(views, func(v runs.View) listedRun { return listedRun{repo, v} })...)
		return err
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(all, func(x, y listedRun) int { return cmp.Compare(x.Run.ID, y.Run.ID) }) // which puts the newest first
	list := []api.Run{}
	for _, listed := range ops.PageOf(all, in.Page) {
		var timeline runs.Timeline
		if !in.Brief {
			timeline, err = svc.Of(listed.repo).History().Timeline(listed.View, listedRecords)
		}
		if listed.repo.Git.NoteDamage(runs.RefPrefix+listed.Run.ID, err) != nil { // damage costs only that run's steps
			listed.repo.WarnOfDamage(ctx)
		} else if err != nil {
			return nil, err
		}
		list = append(list, svc.runOf(listed.repo, listed.View, timeline.Moments))
	}
	return list, nil
}

// selectRuns reads as many of one repository's runs as could be on the page.
func (svc *handlers) selectRuns(ctx context.Context, repo *host.Repo, in api.RunList) ([]runs.View, error) {
	query := runs.Query{
		Cut:        func(warning error) { notice.Warn(ctx, warning) },
		Unfinished: slices.Contains([]runs.State{"active", runs.Queued, runs.Running, runs.Sleeping}, runs.State(in.State)),
		Takes:      func(r runs.Run) bool { return slices.Contains([]string{"all", "active", string(r.State)}, in.State) },
	}
	if in.Place != "" {
		p, err := repo.Places.Find(in.Place)
		if query.Place = &p; err != nil {
			return nil, err
		}
	}
	if in.State != string(runs.ActivityAsking) {
		return svc.Of(repo).List(query, ops.Reach(in.Page))
	}
	asking, err := svc.Of(repo).Overview.Asking()
	return slices.DeleteFunc(asking, func(v runs.View) bool { return query.Place != nil && v.Run.PlaceID != query.Place.ID }), err
}

var printRuns = view.Table("ID REPO PLACE ACTOR STATE ACTIVITY LAST COST TITLE", func(r api.Run) []string {
	title := []string{r.Title}
	if r.Title == r.Place {
		title = r.Command
	}
	return []string{r.ID, r.Repo, r.Place, r.Actor, r.State, r.Activity, view.Time(r.LastActivity), view.DescribeCost(r.Usage.Tokens), commandCell(title)}
})

func printQuestion(w *command.Printer, r api.Run) {
	if r.Question != "" {
		w.Line("\nIt asks this, which `run send %s %s %s TEXT` answers:", r.Repo, r.ID, runs.AnswerEvent)
		view.PrintQuoted(w, r.Question)
	}
}
