package runs

import (
	"cmp"
	"context"
	"strconv"

	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/runs/gateway"
	"github.com/bailey-forge/bailey/sandbox"
	"github.com/bailey-forge/bailey/sandbox/egress"
)

const gatewayPort = egress.Port + 1

var gatewayOrigin = "http://127.0.0.1:" + strconv.Itoa(gatewayPort)

// Model is what a run may call through its gateway. The zero Model is none.
type Model struct {
	Name   string `json:"name"`             // OWNER:NAME
	ID     string `json:"id,omitempty"`     // the provider's name for one of its models
	Budget int    `json:"budget,omitempty"` // tokens, over all attempts
}

// connect gives the pass the gateway and the harness of its run, if that has them.
func (p *pass) connect(ctx context.Context) (err error) {
	if p.run.Model.Name == "" {
		return nil
	}
	config := p.runner.config
	provider := func(ctx context.Context) (gateway.Provider, error) { return config.Provider(ctx, p.run) }
	if p.provider, err = provider(ctx); err != nil {
		return err
	}
	p.a.mu.Lock()
	p.gateway = gateway.New(gateway.Config{
		Provider: provider, Budget: p.run.Model.Budget, Spent: p.run.Usage.Tokens, Log: config.Log,
		Patience: cmp.Or(config.ModelTimeout, gateway.DefaultPatience),
	})
	p.a.mu.Unlock()
	return p.beginAgent()
}

// addModel puts the gateway, and a harness in place of the command, into a sandbox.
func (p *pass) addModel(spec *sandbox.Spec) {
	if p.gateway == nil {
		return
	}
	spec.Ports[gatewayPort] = p.gateway.Serve
	spec.Env = append(append(spec.Env, p.provider.Kind.Env(gatewayOrigin)...), "BAILEY_MODEL="+p.run.Model.ID)
	if p.agent != nil {
		p.agent.addTo(spec)
	}
}

// withTrouble adds to why a command failed what the forge knows of its harness and its model.
func (p *pass) withTrouble(reason string) string {
	if p.gateway == nil {
		return reason
	}
	trouble := jailer.Mask(p.gateway.Trouble())
	if p.agent != nil && p.agent.failure != "" {
		return cmp.Or(trouble, p.run.Agent.Harness+" stopped: "+p.agent.failure)
	}
	if trouble != "" {
		reason += "; on its last call to the model, " + trouble
	}
	return reason
}
