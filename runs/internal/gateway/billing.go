package gateway

import (
	"context"
	"encoding/json"
	"math"
	"regexp"
)

// Money counts billionths of the currency that prices are given in, so that sums are exact.
type Money int64

const billion = 1e9

// MoneyOf rounds an amount of the currency.
func MoneyOf(amount float64) Money { return Money(math.Round(amount * billion)) }

// Amount is the Money in its currency.
func (m Money) Amount() float64 { return float64(m) / billion }

// Price is what a million tokens cost.
type Price struct{ Input, Cached, Output Money }

// Of is what some tokens cost, if none is written to a cache.
func (p *Price) Of(t Tokens) Money { return p.apply(t, 0).Cost }

// apply adds the cost to a call's tokens. The surcharge is in tokens of input. A nil Price is none.
func (p *Price) apply(t Tokens, surcharge float64) Tokens {
	if p == nil {
		t.Unpriced = t.Total()
		return t
	}
	cached := min(t.Cached, t.Input)
	perMillion := (float64(t.Input-cached)+surcharge)*float64(p.Input) + float64(cached)*float64(p.Cached) + float64(t.Output)*float64(p.Output)
	t.Cost = Money(math.Round(perMillion / 1e6))
	return t
}

// Terms are what holds for one call.
type Terms struct {
	ModelID string // under which it is counted
	Price   *Price // nil if the model has none
	Capped  bool
	Release func() // if set, is called once the call's whole cost has been added
}

// Billing keeps the spend of one run on disk.
type Billing interface {
	// Admit refuses a call that its model's cap does not allow. modelID is empty if the call names no model.
	// It waits while the calls under way, in any run, might leave no room for the most that this one may use.
	Admit(ctx context.Context, modelID string, most Tokens) (Terms, error)
	// Add returns once a cost is on disk.
	Add(ctx context.Context, modelID string, cost Tokens) error
	// Total is all that has been added.
	Total(ctx context.Context) (Tokens, error)
}

// ModelID matches a provider's name for one of its models, or nothing.
var ModelID = regexp.MustCompile(`^(\w[\w.:/@+=-]{0,199})?$`)

// A bill is one call's part of a [Billing].
type bill struct {
	Terms
	billing Billing // nil if the call is not billed
	saved   Tokens
	err     error // of the latest save
}

// openBill goes by the model that the call names, since that is the one that the provider charges for.
func openBill(ctx context.Context, billing Billing, call *request) (_ *bill, err error) {
	b := &bill{billing: billing, Terms: Terms{Price: &Price{}}}
	if billing == nil || call.free() {
		return b, nil
	}
	var modelID string
	_ = json.Unmarshal(call.fields["model"], &modelID) // the provider refuses anything but a string
	b.Terms, err = billing.Admit(ctx, modelID, call.most())
	return b, err
}

func (b *bill) close() {
	if b.Release != nil {
		b.Release()
	}
}

// save puts the call's cost so far on disk.
func (b *bill) save(cost Tokens) {
	if b.billing == nil || cost == b.saved {
		return
	}
	if b.err = b.billing.Add(context.Background(), b.ModelID, cost.Minus(b.saved)); b.err == nil {
		b.saved = cost
	}
}
