package places

import (
	"cmp"
	"context"
	"strconv"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/places/queue"
)

func queueList(_ context.Context, c *host.Call, in api.QueueList) ([]api.QueueEntry, error) {
	entries, err := c.Repo.Queue.Entries()
	if err != nil {
		return nil, err
	}
	return ops.Each(ops.PageOf(entries, in.Page), func(e queue.Entry) api.QueueEntry {
		p := e.Place
		out := api.QueueEntry{
			Place: p.Name, PlaceID: p.ID, Title: p.Title, Owner: p.Owner, Target: e.Target,
			Position: e.Position, State: string(e.State), Reason: e.Reason, Queued: p.Queued.Time,
		}
		if !p.Queued.Unattended {
			out.QueuedBy = p.Queued.By.Name
		}
		return out
	}), nil
}

func queueRow(e api.QueueEntry) []string {
	return []string{e.Target, strconv.Itoa(e.Position), e.Place, e.State, cmp.Or(e.QueuedBy, "(unattended)"), e.Reason}
}
