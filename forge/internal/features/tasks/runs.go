package tasks

import (
	"cmp"
	"context"
	"slices"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/report"
	"github.com/bailey-forge/bailey/places/tasks"
	"github.com/bailey-forge/bailey/runs"
)

// maxRuns is how many of each Place's latest runs a task lists.
const maxRuns = 200

func checkAttempts(attempts int, assignee accounts.Actor) error {
	switch {
	case attempts > tasks.MaxAttempts:
		return fault.New(fault.Limit, "--attempts is past the limit of %d", tasks.MaxAttempts).Hint("ask for fewer")
	case attempts > 1 && assignee.Kind != accounts.Agent:
		return fault.New(fault.Usage, "--attempts is for a task that is given to an agent").Hint("name an agent, or leave it out")
	}
	return nil
}

// several is the number of attempts as a task stores it.
func several(attempts int) int {
	if attempts < 2 {
		return 0
	}
	return attempts
}

// mostPressing picks the activity that a task shows, of two of its runs'. Either may be empty.
func mostPressing(x, y runs.Activity) runs.Activity {
	rising := []runs.Activity{runs.ActivityCancelled, runs.ActivityFailed, runs.ActivityDone, runs.ActivityWaiting, runs.ActivityWorking, runs.ActivityStalled, runs.ActivityAsking}
	if slices.Index(rising, x) > slices.Index(rising, y) {
		return x
	}
	return y
}

// activitiesByTask has an entry for each of the tasks, which is empty if it has no run.
func activitiesByTask(repo *host.Repo, overview *runs.Overview, list []tasks.Task) (map[string]runs.Activity, error) {
	_, open, err := repo.Places.Opened()
	if err != nil {
		return nil, err
	}
	byTask := map[string]runs.Activity{}
	for _, t := range list {
		byTask[t.ID] = ""
	}
	for _, p := range open {
		if _, listed := byTask[p.Task]; !listed {
			continue
		}
		current, err := overview.Current(*p)
		if err != nil {
			return nil, err
		}
		if current.Run.ID != "" {
			byTask[p.Task] = mostPressing(byTask[p.Task], overview.Activity(current))
		}
	}
	return byTask, nil
}

// withClosedAttempts adds to a task's Places those that its agent was given and that have been closed, and sorts all by name.
func withClosedAttempts(store *places.Store, t tasks.Task, linked []places.Place) []places.Place {
	all := slices.Clone(linked)
	for attempt := range t.Attempts + 1 {
		p, err := store.Find(tasks.PlaceName(t.ID, attempt))
		if err == nil && p.Task == t.ID && !slices.ContainsFunc(all, func(known places.Place) bool { return known.ID == p.ID }) {
			all = append(all, p)
		}
	}
	slices.SortFunc(all, func(x, y places.Place) int { return cmp.Compare(x.Name, y.Name) })
	return all
}

// addRuns fills in a task's runs, its activity and the comparison of its attempts.
func addRuns(ctx context.Context, detail *api.TaskDetail, repo *host.Repo, manager *runs.Manager, t tasks.Task, linked []places.Place) error {
	overview, rules := manager.Overview, repo.Places.Policy()
	for _, p := range withClosedAttempts(repo.Places, t, linked) {
		views, err := overview.In(p, maxRuns)
		if err != nil {
			return err
		}
		attempt := api.Attempt{Place: view.Place(repo, rules, p)}
		var spent runs.Tokens
		for i, v := range views {
			run := view.Run(repo, overview, v)
			if i == 0 || !v.Run.State.Finished() { // of several unfinished runs, the oldest has the Place
				attempt.Run, attempt.Activity = run.ID, run.Activity
			}
			detail.Runs, spent = append(detail.Runs, run), spent.Plus(v.Run.Usage.Tokens)
			attempt.Usage.Seconds += run.Usage.Seconds
		}
		if t.State == tasks.Open && p.State == places.Open {
			detail.Activity = string(mostPressing(runs.Activity(detail.Activity), runs.Activity(attempt.Activity)))
		}
		if _, isAttempt := places.AttemptAt(repo.Places, &p); !isAttempt {
			continue
		}
		summary, err := report.Summarize(ctx, repo.Places, rules, p.Base, p.Head)
		if err != nil {
			return err
		}
		attempt.Size, attempt.Usage.Tokens = view.Size(summary), view.Tokens(spent)
		detail.Compared = append(detail.Compared, attempt)
	}
	// A run that has claimed the task links its Place only with its result.
	listed := slices.ContainsFunc(detail.Runs, func(r api.Run) bool { return r.ID == t.Claim.Run })
	if claimant, err := manager.Get(t.Claim.Run); err == nil && !listed {
		detail.Runs = append(detail.Runs, view.Run(repo, overview, claimant))
	}
	slices.SortFunc(detail.Runs, func(x, y api.Run) int { return cmp.Compare(x.ID, y.ID) })
	return nil
}

func printRuns(w *command.Printer, t api.TaskDetail) {
	if len(t.Compared) > 0 {
		w.Line("")
		view.Table("ATTEMPT STATE ACTIVITY CHECKS SIZE COST", func(a api.Attempt) []string {
			return []string{a.Place.Name, a.Place.State, a.Activity, a.Place.CheckState, view.DescribeSize(a.Size), view.DescribeCost(a.Usage.Tokens)}
		})(w, t.Compared)
	}
	if len(t.Runs) > 0 {
		w.Line("")
		view.Table("RUN PLACE ACTIVITY LAST COST", func(r api.Run) []string {
			return []string{r.ID, r.Place, r.Activity, view.Time(r.LastActivity), view.DescribeCost(r.Usage.Tokens)}
		})(w, t.Runs)
	}
}
