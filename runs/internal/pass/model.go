package pass

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs/internal/gateway"
	"github.com/bailey-forge/bailey/runs/internal/harness"
	"github.com/bailey-forge/bailey/runs/internal/journal"
	"github.com/bailey-forge/bailey/sandbox/egress"
)

const (
	gatewayPort = egress.Port + 1
	// What a call has cost waits this long for a record that would be written anyway, as a turn's soon is.
	usageDelay, agentUsageDelay = 100 * time.Millisecond, 10 * time.Second
)

var gatewayOrigin = "http://127.0.0.1:" + strconv.Itoa(gatewayPort)

// connect gives the pass the gateway and the harness of its run, if that has them.
func (p *Pass) connect(ctx context.Context) (err error) {
	if p.run.Model.Name == "" {
		return nil
	}
	provider := func(ctx context.Context) (gateway.Provider, error) { return p.env.Provider(ctx, p.run) }
	if p.provider, err = provider(ctx); err != nil {
		return err
	}
	if err := p.recoverSpend(ctx); err != nil {
		return err
	}
	p.chain.Lock()
	defer p.chain.Unlock()
	defer p.chain.Notify() // for those who wait for a reply
	config := gateway.Config{Provider: provider, Run: p.run.ID, Budget: p.run.Model.Budget, Spent: p.run.Usage.Tokens, Log: p.env.Log, Patience: p.env.ModelTimeout}
	if p.run.Agent.Harness == "" {
		config.Transcript = newCommandTurns(p.recorder)
		p.gateway = gateway.New(config)
		return nil
	}
	if err := harness.Check(p.run.Agent.Harness, p.provider.Kind); err != nil {
		return err
	}
	p.agent = &agent{recorder: p.recorder, files: p.files}
	config.Transcript = callWatcher{p.agent}
	p.gateway = gateway.New(config)
	return p.agent.begin()
}

// serveGateway keeps what the run spends on record, so that a restart does not refill its budget.
func (p *Pass) serveGateway(l net.Listener) {
	ctx, stop := context.WithCancel(context.Background())
	var keeping sync.WaitGroup
	defer keeping.Wait()
	defer stop()
	delay := usageDelay
	if p.agent != nil {
		delay = agentUsageDelay
	}
	keeping.Go(func() {
		for await(ctx, p.gateway.Counted()) && await(ctx, time.After(delay)) {
			p.chain.Lock()
			recorded := p.chain.Last.Run.Usage.Tokens
			p.chain.Unlock()
			if recorded != p.gateway.Spent() { // if this fails, the next record has it
				_, _ = p.record(context.WithoutCancel(ctx), journal.KindState, nil, func(*journal.Record, *refs.Quarantine) error { return nil })
			}
		}
	})
	p.gateway.Serve(l)
}

func await[T any](ctx context.Context, c <-chan T) (came bool) {
	select {
	case <-c:
		return true
	case <-ctx.Done():
		return false
	}
}

// withTrouble adds to why a command failed what the forge knows of its harness and its model.
func (p *Pass) withTrouble(reason string) fault.Stored {
	if p.gateway == nil {
		return fault.Plain(reason)
	}
	trouble := p.gateway.Trouble()
	switch stopped := p.agent != nil && p.agent.failure != nil; {
	case trouble == nil && stopped:
		return fault.Store(fmt.Errorf("%s stopped: %w", p.run.Agent.Harness, p.agent.failure))
	case trouble == nil:
		return fault.Plain(reason)
	case !stopped:
		trouble = fmt.Errorf("%s; on its last call to the model, %w", reason, trouble)
	}
	return fault.Store(trouble).Map(jailer.Mask)
}
