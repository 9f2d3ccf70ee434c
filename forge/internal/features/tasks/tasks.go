// Package tasks handles the operations on tasks.
package tasks

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/notice"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/tasks"
	"github.com/bailey-forge/bailey/runs"
)

// Config is all that the feature can reach.
type Config struct {
	Actors accounts.ActorStore
	// WarnOfIdle is nil unless the assignee is an agent that will not start.
	WarnOfIdle func(ctx context.Context, c *host.Call, assignee string) *fault.Error
	Runs       func(*host.Repo) *runs.Manager
}

type service struct{ Config }

// Feature is what the package adds to a forge.
func Feature(config Config) ops.Feature {
	svc := &service{config}
	return ops.Feature{Ops: svc.taskOps()}
}

func (svc *service) taskOps() []ops.Op {
	printState := func(w *command.Printer, t api.Task) {
		w.Line("Task %s is %s%s%s.", t.ID, t.State, view.NoteIf(t.Assignee != "" && t.ClosedBy == "", ", and with "+t.Assignee), view.NoteIf(!t.LeaseUntil.IsZero(), " until "+view.Time(t.LeaseUntil)))
	}
	return []ops.Op{
		ops.Handle(api.TaskOpenOp, svc.taskOpen, printState),
		ops.Handle(api.TaskListOp, svc.taskList, view.Table("ID REPO STATE ASSIGNEE ACTIVITY UPDATED TITLE", func(t api.Task) []string {
			return []string{t.ID, t.Repo, t.State, t.Assignee, t.Activity, view.Time(t.Updated), t.Title}
		})),
		ops.Handle(api.TaskShowOp, svc.taskShow, printTask),
		ops.Handle(api.TaskClaimOp, taskClaim, printState),
		ops.Handle(api.TaskAssignOp, svc.taskAssign, printState),
		ops.Handle(api.TaskCommentOp, taskComment, view.PrintNewComment),
		ops.Handle(api.TaskCloseOp, taskClose, printState),
		ops.Handle(api.TaskReopenOp, taskReopen, printState),
	}
}

// changeTask does something to a task as the caller.
func changeTask(ctx context.Context, c *host.Call, change func(*tasks.Board, identity.Principal) (tasks.Task, error)) (api.Task, error) {
	caller, err := c.Caller(ctx)
	if err != nil {
		return api.Task{}, err
	}
	t, err := change(c.Repo.Places.Tasks, caller)
	return taskOf(c.Repo, t), err
}

// assign makes a change that gives a task to someone, or with no name to nobody. It spells the name as its account does,
// refuses one who could never do the task, and warns of an agent that will not start on it.
func (svc *service) assign(ctx context.Context, c *host.Call, name string, attempts int, change func(by identity.Principal, assignee string) (tasks.Task, error)) (api.Task, error) {
	account, err := svc.assignee(ctx, c, name)
	if err != nil {
		return api.Task{}, err
	}
	if err := checkAttempts(attempts, account); err != nil {
		return api.Task{}, err
	}
	idle := svc.WarnOfIdle(ctx, c, account.Name) // asked first, since the assignment itself counts towards the agent's limits
	t, err := changeTask(ctx, c, func(_ *tasks.Board, by identity.Principal) (tasks.Task, error) { return change(by, account.Name) })
	if err == nil && idle != nil {
		notice.Warn(ctx, idle)
	}
	return t, err
}

func (svc *service) assignee(ctx context.Context, c *host.Call, name string) (account accounts.Actor, err error) {
	if name == "" {
		return account, nil
	}
	if account, err = svc.Actors.Actor(ctx, name); err != nil {
		return account, err
	}
	role, err := c.Role(ctx, host.Identity{Account: account}, c.Repo.Listed())
	if err == nil && role != accounts.Writer && role != accounts.Maintainer {
		err = fault.New(fault.Invalid, "%s cannot write to %s", account.Name, c.Repo.Name).
			Hint("a maintainer can run `repo grant %s %s writer`", c.Repo.Name, account.Name)
	}
	return account, err
}

func (svc *service) taskOpen(ctx context.Context, c *host.Call, in api.TaskOpen) (api.Task, error) {
	return svc.assign(ctx, c, in.Assign, in.Attempts, func(by identity.Principal, assignee string) (tasks.Task, error) {
		return c.Repo.Places.Tasks.Open(ctx, by, tasks.Draft{Title: in.Title, Body: in.Body, Assign: assignee, Attempts: several(in.Attempts)})
	})
}

func (svc *service) taskAssign(ctx context.Context, c *host.Call, in api.TaskAssign) (api.Task, error) {
	return svc.assign(ctx, c, in.Assignee, in.Attempts, func(by identity.Principal, assignee string) (tasks.Task, error) {
		return c.Repo.Places.Tasks.Assign(ctx, by, in.ID, assignee, several(in.Attempts))
	})
}

func taskClaim(ctx context.Context, c *host.Call, in api.TaskClaim) (api.Task, error) {
	return changeTask(ctx, c, func(board *tasks.Board, by identity.Principal) (tasks.Task, error) {
		return board.Claim(ctx, by, in.ID, time.Duration(in.Lease))
	})
}

func taskClose(ctx context.Context, c *host.Call, in api.InTask) (api.Task, error) {
	return changeTask(ctx, c, func(board *tasks.Board, by identity.Principal) (tasks.Task, error) {
		return board.Close(ctx, by, in.ID)
	})
}

func taskReopen(ctx context.Context, c *host.Call, in api.InTask) (api.Task, error) {
	return changeTask(ctx, c, func(board *tasks.Board, by identity.Principal) (tasks.Task, error) {
		return board.Reopen(ctx, by, in.ID)
	})
}

func taskComment(ctx context.Context, c *host.Call, in api.TaskComment) (api.Comment, error) {
	caller, err := c.Caller(ctx)
	if err != nil {
		return api.Comment{}, err
	}
	comment, err := c.Repo.Places.Tasks.Comment(ctx, caller, in.ID, tasks.Operation{ID: caller.Once, Time: time.Now().UTC(), Text: in.Text})
	return taskCommentOf(comment), err
}

func (svc *service) taskList(ctx context.Context, c *host.Call, in api.TaskList) (all []api.Task, err error) {
	state, limit := tasks.State(in.State), ops.Reach(in.Page)
	switch {
	case in.Assignee != "" && state != tasks.Open:
		return nil, fault.New(fault.Usage, "--assignee selects among open tasks only").Hint("leave --state out")
	case in.Assignee != "":
		limit = math.MaxInt
	case state == "all":
		state = ""
	}
	err = c.EachRepo(ctx, in.Repo, func(repo *host.Repo, _ accounts.Role) error {
		list, err := repo.Places.Tasks.List(state, limit)
		activities, runsErr := activitiesByTask(repo, svc.Runs(repo).Overview, list)
		for _, t := range list {
			if task := taskOf(repo, t); in.Assignee == "" || strings.EqualFold(task.Assignee, in.Assignee) {
				task.Activity = view.NoteIf(t.State == tasks.Open, string(activities[t.ID]))
				all = append(all, task)
			}
		}
		return errors.Join(err, runsErr)
	})
	slices.SortFunc(all, func(x, y api.Task) int { return cmp.Or(y.Created.Compare(x.Created), cmp.Compare(y.ID, x.ID)) })
	return ops.PageOf(all, in.Page), err
}

func (svc *service) taskShow(ctx context.Context, c *host.Call, in api.InTask) (api.TaskDetail, error) {
	store := c.Repo.Places
	t, err := store.Tasks.Find(in.ID)
	if err != nil {
		return api.TaskDetail{}, err
	}
	body, comments, err := store.Tasks.Thread(t)
	if err != nil {
		return api.TaskDetail{}, err
	}
	linked, err := store.Select(math.MaxInt, func(p *places.Place) bool { return p.Task == t.ID })
	if err != nil {
		return api.TaskDetail{}, err
	}
	if closer, err := store.Find(t.Place); t.Place != "" && err == nil {
		linked = append(linked, closer)
	}
	needs := store.Policy()
	detail := api.TaskDetail{Task: taskOf(c.Repo, t), Body: body, Comments: ops.Each(comments, taskCommentOf),
		Places: ops.Each(linked, func(p places.Place) api.Place { return view.Place(c.Repo, needs, p) })}
	err = addRuns(ctx, &detail, c.Repo, svc.Runs(c.Repo), t, linked)
	return detail, err
}

func taskOf(repo *host.Repo, t tasks.Task) api.Task {
	now := time.Now()
	out := api.Task{ID: t.ID, Repo: repo.Name, Title: t.Title, State: string(t.State), Author: t.Author, Assignee: t.Holder(now),
		Created: t.Created, Updated: t.Updated, ClosedBy: t.ClosedBy, Place: t.Place, Attempts: t.Attempts}
	if t.State == tasks.Open && t.Claimed(now) {
		out.LeaseUntil = t.Claim.Until
	}
	return out
}

func taskCommentOf(op tasks.Operation) api.Comment {
	return api.Comment{ID: op.ID, Author: op.Actor.Name, Agent: !op.Actor.Human(), Run: op.Actor.Run, Time: op.Time, Text: op.Text, Kind: op.Kind}
}

func printTask(w *command.Printer, t api.TaskDetail) {
	w.Fields("id", t.ID, "title", t.Title, "state", t.State, "author", t.Author, "assignee", t.Assignee, "until", view.Time(t.LeaseUntil),
		"closed by", t.ClosedBy, "places", ops.Each(t.Places, func(p api.Place) string { return p.Name + " (" + p.State + ")" }))
	printRuns(w, t)
	if t.Body != "" {
		w.Line("")
		view.PrintQuoted(w, t.Body)
	}
	view.PrintComments(w, t.Comments)
}
