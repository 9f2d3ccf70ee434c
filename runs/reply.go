package runs

import (
	"context"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/bailey-forge/bailey/runs/internal/output"
	"github.com/bailey-forge/bailey/runs/internal/pass"
)

// replyPatience is shorter than the idle time of common proxies.
const replyPatience = 25 * time.Second

// Reply is as much of the latest reply of a run's model as may be shown. It is in memory only, for as long as the pass lasts.
type Reply struct {
	Began   time.Time
	Text    string
	Calls   []Entry // of a harness's tools, without their results
	Version string  // differs whenever the rest does
}

// AwaitReply returns the reply once its version is another than seen, or else after a while.
func (m *Manager) AwaitReply(ctx context.Context, id, seen string) (Reply, error) {
	patience := time.After(replyPatience)
	for {
		var draft pass.Draft
		var written <-chan struct{}
		changed := m.repo.Git.Snapshot().Superseded() // only a new record can make a run active
		if a := m.find(id); a != nil {
			a.Lock()
			if changed = a.Changed(); a.pass != nil {
				draft, written = a.pass.Draft()
			}
			a.Unlock()
		} else if _, err := m.Get(id); err != nil {
			return Reply{}, err
		}
		reply := Reply{Began: draft.Began, Text: output.MaskUnfinished(m.repo.Jailer.Secrets.MaskUnfinished(draft.Text)), Calls: withResults(draft.Calls)}
		reply.Version = fmt.Sprintf("%08x", crc32.ChecksumIEEE(fmt.Append(nil, reply.Began.UnixNano(), reply.Text, len(reply.Calls))))
		if reply.Version != seen {
			return reply, nil
		}
		select {
		case <-written:
		case <-changed:
		case <-patience:
			return reply, nil
		case <-m.ctx.Done():
			return reply, context.Cause(m.ctx)
		case <-ctx.Done():
			return reply, context.Cause(ctx)
		}
	}
}
