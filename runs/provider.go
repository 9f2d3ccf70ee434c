package runs

import (
	"context"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/runs/internal/gateway"
	"github.com/bailey-forge/bailey/runs/internal/harness"
)

// The kinds of provider that the forge treats apart.
const (
	Anthropic = string(gateway.Anthropic)
	ChatGPT   = string(gateway.ChatGPT) // OpenAI's Responses, paid for by a person's subscription
)

// What calls cost.
type (
	// Money is exact to a billionth of its currency.
	Money = gateway.Money
	// Price is what a million tokens cost.
	Price = gateway.Price
	// Terms are what holds for one call.
	Terms = gateway.Terms
	// Billing keeps the spend of one run on disk.
	Billing = gateway.Billing
)

// MoneyOf rounds an amount of the currency that prices are given in.
func MoneyOf(amount float64) Money { return gateway.MoneyOf(amount) }

// IsModelID reports whether a text is empty, or can be a provider's name for one of its models.
func IsModelID(id string) bool { return gateway.ModelID.MatchString(id) && jailer.Mask(id) == id }

// Provider is where a run's calls to a model go, and what pays for them.
type Provider struct {
	Name    string // of the model, for messages
	Kind    string
	URL     string
	Private bool // it may have a loopback or private address

	Secret    string // an API key
	IsCommand bool   // or else a shell command, for the forge's host, that prints a token

	Headers            []string // each "NAME: VALUE"
	Context, MaxOutput int      // in tokens; zero if not given

	// Billing, if set, gives that of the run, which is in the repository with this ID.
	Billing func(repoID string) Billing
}

// Clean checks a Provider as a user typed it, and returns it as it should be stored.
func (p Provider) Clean() (_ Provider, err error) {
	if _, err := gateway.ParseHeaders(p.Headers); err != nil {
		return p, err
	}
	if all := strings.Join(p.Headers, "\n"); jailer.Mask(all) != all {
		return p, fault.New(fault.Invalid, "a header holds a credential, and a model's headers are not kept secret").Hint("give it with --key or --token-command")
	}
	if err := gateway.CheckSizes(gateway.Kind(p.Kind), p.Context, p.MaxOutput); err != nil {
		return p, err
	}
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

func (r *Runner) provider(ctx context.Context, repoID string, run Run) (gateway.Provider, error) {
	given, err := r.config.Provider(ctx, run)
	if err != nil {
		return gateway.Provider{}, err
	}
	p := gateway.Provider{Name: given.Name, Kind: gateway.Kind(given.Kind), URL: given.URL, Private: given.Private, Credential: gateway.Key(given.Secret),
		Context: given.Context, MaxOutput: given.MaxOutput}
	if given.Billing != nil {
		p.Billing = given.Billing(repoID)
	}
	if given.IsCommand {
		shared, _ := r.tokenCommands.LoadOrStore([2]string{given.Kind, given.Secret}, &gateway.Command{Line: given.Secret, Kind: p.Kind})
		p.Credential = shared.(*gateway.Command)
	}
	p.Header, err = gateway.ParseHeaders(given.Headers)
	return p, err
}
