// Package inbox handles the list of held pushes, questions and open Places across repositories.
package inbox

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/changes"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/notice"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/checks"
	"github.com/bailey-forge/bailey/places/inbox"
	"github.com/bailey-forge/bailey/places/report"
	"github.com/bailey-forge/bailey/places/risk"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs"
)

// inboxTurns are in the inbox's order: held pushes, and then each [inbox.Turn].
var inboxTurns = []string{"held", "ready", "waiting", "other"}

// Config is all that the feature can reach.
type Config struct {
	Runs func(*host.Repo) *runs.Manager
}

type service struct {
	Config
	empty sync.Map // has the folder of each closed repository that has nothing for anyone's inbox
}

// Feature is what the package adds to a forge.
func Feature(config Config) ops.Feature {
	svc := &service{Config: config}
	return ops.Feature{Service: host.Service{Open: svc.open}, Ops: []ops.Op{ops.Handle(api.InboxOp, svc.list, view.Table("TURN REPO NAME TARGET OWNER SIZE CHECKS RISKS WHY", func(i api.InboxItem) []string {
		name := i.Name + view.NoteIf(i.Kind == "push", " (push "+i.ID+")") + view.NoteIf(i.Kind == "question", " (run "+i.ID+")")
		return []string{i.Turn, i.Repo, name, i.Target, i.Owner, view.DescribeSize(i.Size), i.CheckState, strings.Join(i.Risks, ","), i.Why}
	}))}}
}

type inboxEntry struct {
	api.InboxItem
	turn    int
	created time.Time
}

func (svc *service) list(ctx context.Context, c *host.Call, in api.Inbox) ([]api.InboxItem, error) {
	page := api.Page{Limit: in.Limit, Offset: in.Offset}
	var entries []inboxEntry
	err := c.EachRepoExcept(ctx, in.Repo, svc.isEmpty, func(repo *host.Repo, role accounts.Role) error {
		viewer := inbox.Viewer{Name: c.Account.Name, Approves: role != accounts.Reader && c.Actor().Human(), Maintains: role == accounts.Maintainer}
		held, heldErr := heldEntries(ctx, repo, viewer, ops.Reach(page))
		if repo.Follows() { // it decides its own held pushes, but no Place
			viewer.Approves, viewer.Maintains = false, false
		}
		overview := svc.Runs(repo).Overview
		if c.Actor().Human() && role != accounts.Reader {
			viewer.Stopped = func(p *places.Place) string { return whyStopped(overview, p, c.Actor(), role) }
		}
		questions, questionsErr := questionEntries(repo, overview, c.Actor(), role)
		rows, err := inbox.List(ctx, repo.Places, repo.Checks, viewer, ops.Reach(page))
		discarded, discardedErr := discardedEntries(repo, c.Actor())
		entries = slices.Concat(entries, held, discarded, questions)
		for _, row := range rows {
			entry := inboxEntry{turn: 1 + int(row.Turn), created: row.Created, InboxItem: api.InboxItem{
				Why: row.Why, Kind: "place", Repo: repo.Name, ID: row.ID, Name: row.Name, Title: row.Title, Owner: row.Owner, Head: view.Hash(row.Head),
				Updated: row.Updated, Size: view.Size(row.Summary), CheckState: string(row.Checks), Risks: ops.Each(row.Risks, risk.Kind.String),
				Target: row.TargetName(repo.Git.Snapshot()), Queued: row.Queued != nil, MayDecide: viewer.Maintains,
			}}
			current, runErr := overview.Current(row.Place)
			entry.noteRun(overview.Activity(current), current.Run, row.Head == row.Base)
			// A question stands for a Place that has nothing else to show, and a reviewer's copy matters only if its run went wrong.
			copied := current.Run.Reviews && current.Run.State != runs.Failed && current.Run.State != runs.Cancelled
			asked := row.Head == row.Base && slices.ContainsFunc(questions, func(q inboxEntry) bool { return q.ID == current.Run.ID })
			if err = cmp.Or(err, runErr); !asked && !copied {
				entries = append(entries, entry)
			}
		}
		return errors.Join(heldErr, discardedErr, questionsErr, err) // each part is listed even if another fails
	})
	slices.SortFunc(entries, func(x, y inboxEntry) int {
		return cmp.Or(cmp.Compare(x.turn, y.turn), y.created.Compare(x.created), cmp.Compare(y.ID, x.ID))
	})
	return ops.Each(ops.PageOf(entries, page), func(e inboxEntry) api.InboxItem {
		e.Turn = inboxTurns[e.turn]
		return e.InboxItem
	}), err
}

// heldEntries are a maintainer's turn. Nobody else can decide them, or read what they hold.
func heldEntries(ctx context.Context, repo *host.Repo, viewer inbox.Viewer, limit int) (entries []inboxEntry, err error) {
	if !viewer.Maintains {
		return nil, nil
	}
	records, err := repo.Jailer.Pushes.List(jailer.Held, limit)
	for _, held := range records {
		summary, err := report.HeldSummary(ctx, repo.Places, held)
		if kind := fault.KindOf(err); kind == fault.Conflict || kind == fault.NotFound {
			continue // decided meanwhile
		} else if err != nil && ctx.Err() != nil {
			return entries, err
		} else if err != nil { // it is listed without its size, so that it can be discarded
			notice.Warn(ctx, fault.New(fault.Internal, "in %s, the files of the held push %s cannot be read", repo.Name, held.ID).
				Hint("`push discard %s %s` drops it, and %s can push again", repo.Name, held.ID, held.Actor.Name))
		}
		rules := view.Rules(held.Findings)
		entries = append(entries, inboxEntry{created: held.Time, InboxItem: api.InboxItem{
			Why: "held by " + strings.Join(rules, ", "), Kind: "push", Repo: repo.Name, ID: held.ID, Title: held.Title, Owner: held.Actor.Name,
			Name:    refNames(held.Updates),
			Updated: held.Time, Size: view.Size(summary), CheckState: string(checks.None), Risks: rules, MayDecide: true,
		}})
	}
	return entries, err
}

// discardedEntries tell a pusher of held pushes that will not enter, until they push to those refs again.
func discardedEntries(repo *host.Repo, pusher refs.Actor) ([]inboxEntry, error) {
	records, err := repo.Jailer.Pushes.Notices(pusher)
	return ops.Each(records, func(r jailer.Record) inboxEntry {
		return inboxEntry{turn: 1 + int(inbox.Waiting), created: r.Decided, InboxItem: api.InboxItem{
			Why: changes.Clip(r.WhyDiscarded(), view.MaxSubjectLength), Kind: "push", Repo: repo.Name, ID: r.ID, Title: r.Title, Owner: r.Actor.Name,
			Name: refNames(r.Updates), Updated: r.Decided, CheckState: string(checks.None),
		}}
	}), err
}

func refNames(updates []refs.Update) string {
	names := ops.Each(updates, func(u refs.Update) string { return strings.TrimPrefix(u.Ref, refs.Heads) })
	return strings.Join(names[:min(len(names), 3)], ", ") + view.NoteIf(len(names) > 3, " and more")
}
