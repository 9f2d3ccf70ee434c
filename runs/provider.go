package runs

import (
	"context"

	"github.com/bailey-forge/bailey/runs/internal/gateway"
	"github.com/bailey-forge/bailey/runs/internal/harness"
)

// The kinds of provider.
const (
	OpenAI    = string(gateway.OpenAI)
	Anthropic = string(gateway.Anthropic)
	ChatGPT   = string(gateway.ChatGPT) // OpenAI's Responses, paid for by a person's subscription
)

// Provider is where a run's calls to a model go, and what pays for them.
type Provider struct {
	Name    string // of the model, for messages
	Kind    string
	URL     string
	Private bool // it may have a loopback or private address

	Secret    string // an API key
	IsCommand bool   // or else a shell command, for the forge's host, that prints a token
}

// Clean checks a Provider as a user typed it, and returns it as it should be stored.
func (p Provider) Clean() (_ Provider, err error) {
	if !p.IsCommand {
		p.Secret, err = gateway.CleanKey(gateway.Kind(p.Kind), p.Secret)
	}
	if err == nil {
		p.URL, err = gateway.BaseURL(gateway.Kind(p.Kind), p.URL, p.Private)
	}
	return p, err
}

// CheckHarness refuses a harness that cannot speak to this kind of provider.
func CheckHarness(name, kind string) error { return harness.Check(name, gateway.Kind(kind)) }

func (r *Runner) provider(ctx context.Context, run Run) (gateway.Provider, error) {
	given, err := r.config.Provider(ctx, run)
	p := gateway.Provider{Name: given.Name, Kind: gateway.Kind(given.Kind), URL: given.URL, Private: given.Private, Credential: gateway.Key(given.Secret)}
	if given.IsCommand && err == nil {
		shared, _ := r.tokenCommands.LoadOrStore([2]string{given.Kind, given.Secret}, &gateway.Command{Line: given.Secret, Kind: p.Kind})
		p.Credential = shared.(*gateway.Command)
	}
	return p, err
}
