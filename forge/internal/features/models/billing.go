package models

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/runs"
)

// billing implements [runs.Billing].
type billing struct {
	svc   *Service
	model accounts.Model
	dir   string // of the run's repository
	run   runs.Run
}

func (b billing) Admit(ctx context.Context, modelID string, most runs.Tokens) (runs.Terms, error) {
	if !runs.IsModelID(modelID) {
		return runs.Terms{}, fault.New(fault.Invalid, "the request's model is not a model's name").Hint("give the provider's name for it, with no spaces or key")
	}
	for {
		released := b.svc.holds.nextRelease()
		terms, left, err := b.svc.termsFor(ctx, b.model, cmp.Or(modelID, b.run.Model.ID), "then `run retry {repo} "+b.run.ID+"` goes on from the recorded steps")
		if err != nil || !terms.Capped {
			return terms, err
		}
		if terms.Release = b.svc.holds.take(b.model.FullName(), terms.Price.Of(most), left, released); terms.Release != nil {
			return terms, nil
		}
		select {
		case <-released:
		case <-ctx.Done():
			return terms, context.Cause(ctx)
		}
	}
}

// CheckCap refuses a NAME/MODEL_ID whose cap would refuse the first call of an actor's run. Any other text passes.
// next ends a refusal's hint.
func (svc *Service) CheckCap(ctx context.Context, actor, model, next string) error {
	name, id, named := strings.Cut(model, "/")
	if !named {
		return nil
	}
	m, _, err := svc.ModelFor(ctx, actor, actor, name)
	if err != nil {
		return err
	}
	_, _, err = svc.termsFor(ctx, m, id, next)
	return err
}

// termsFor refuses a call that a model's cap does not allow, and says what is left of any cap. next ends the format of a refusal's hint.
func (svc *Service) termsFor(ctx context.Context, m accounts.Model, modelID, next string) (terms runs.Terms, left runs.Money, err error) {
	terms.ModelID = modelID
	prices, err := svc.Spend.Prices(ctx, m)
	if err != nil {
		return terms, 0, err
	}
	if at := slices.IndexFunc(prices, func(p accounts.Price) bool { return p.ModelID == modelID }); at >= 0 {
		terms.Price = &runs.Price{Input: runs.Money(prices[at].Input), Cached: runs.Money(prices[at].Cached), Output: runs.Money(prices[at].Output)}
	}
	month, err := svc.Spend.Month(ctx, m, time.Now())
	switch terms.Capped = month.Cap != nil; {
	case err != nil || !terms.Capped:
		return terms, 0, err
	case month.Spent >= *month.Cap:
		return terms, 0, fault.New(fault.Limit, "the model %s has spent its monthly cap: %s of %s", m.Name, text.Money(amount(month.Spent)), text.Money(amount(*month.Cap))).
			Hint("wait for next month, or have %s raise it with `model cap %s --monthly N`; "+next, m.Owner, m.Name)
	case modelID == "":
		return terms, 0, fault.New(fault.Invalid, "the model %s has a monthly cap, and the call names no model to take a price from", m.Name).Hint("give the request a model")
	case terms.Price == nil:
		return terms, 0, fault.New(fault.Limit, "the model %s has a monthly cap, and no price for %s to count against it", m.Name, modelID).
			Hint("%s can give one with `model price %s/%s --input N --output N`; "+next, m.Owner, m.Name, modelID)
	}
	return terms, runs.Money(*month.Cap - month.Spent), nil
}

func (b billing) Add(ctx context.Context, modelID string, t runs.Tokens) error {
	err := b.svc.Spend.Add(ctx, b.run.ID, accounts.Spend{
		Day: accounts.Day(time.Now()), Owner: b.model.Owner, Model: b.model.Name, ModelID: modelID, Actor: b.run.Actor.Name, Dir: b.dir,
		Cost: accounts.Cost{Input: t.Input, Cached: t.Cached, Output: t.Output, Calls: t.Calls, Estimated: t.Estimated, Money: int64(t.Cost), Unpriced: t.Unpriced},
	})
	if err != nil {
		return err
	}
	b.svc.Count(t.Input-t.Cached, t.Cached, t.Output, t.Cost.Amount())
	return nil
}

func (b billing) Total(ctx context.Context) (runs.Tokens, error) {
	cost, err := b.svc.Spend.OfRun(ctx, b.dir, b.run.ID)
	return tokensOf(cost), err
}

func tokensOf(c accounts.Cost) runs.Tokens {
	return runs.Tokens{Input: c.Input, Cached: c.Cached, Output: c.Output, Calls: c.Calls, Estimated: c.Estimated, Cost: runs.Money(c.Money), Unpriced: c.Unpriced}
}

func amount(money int64) float64 { return runs.Money(money).Amount() }
