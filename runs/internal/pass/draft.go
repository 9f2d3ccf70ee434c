package pass

import (
	"time"

	"github.com/bailey-forge/bailey/runs/internal/gateway"
	"github.com/bailey-forge/bailey/runs/internal/harness"
)

// Draft is the latest reply of a run's model, which may have no turn yet.
type Draft struct {
	gateway.Draft
	Calls []harness.Entry // masked; only a harness's, and only once the reply has ended
}

// Draft returns the reply, and a channel that is closed when its words change. The chain announces its calls.
// Both are zero without a gateway. The chain must be locked.
func (p *Pass) Draft() (Draft, <-chan struct{}) {
	if p.gateway == nil {
		return Draft{}, nil
	}
	words, written := p.gateway.Draft()
	if p.agent == nil || p.agent.calling == nil || words.Began.After(p.agent.calling.ended) {
		return Draft{Draft: words}, written
	}
	reply := p.agent.calling
	if words.Began.Before(reply.began) { // the reply has no words of its own
		words = gateway.Draft{Began: reply.began}
	}
	return Draft{words, reply.calls}, written
}

// callWatcher is the [gateway.Transcript] of a harness, whose driver records its turns. It only notes which tools are under way.
type callWatcher struct{ *agent }

type watchedReply struct {
	harness.Exchange
	agent        *agent
	began, ended time.Time
	calls        []harness.Entry
}

func (w callWatcher) Observe(string, []byte) gateway.Observer {
	return &watchedReply{agent: w.agent, began: time.Now()}
}

func (callWatcher) Close() {}

func (r *watchedReply) End(_ gateway.Tokens, scrub func(string) string) {
	r.ended = time.Now()
	r.calls = maskEntries(r.Calls(), func(text string) string { return r.agent.env.Jailer.Mask(scrub(text)) })
	if len(r.calls) == 0 {
		return
	}
	r.agent.chain.Lock()
	defer r.agent.chain.Unlock()
	r.agent.calling = r
	r.agent.chain.Notify()
}
