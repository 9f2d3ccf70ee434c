package view

import (
	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/runs"
)

// Tokens is the cost of calls as callers see it.
func Tokens(t runs.Tokens) api.Tokens {
	return api.Tokens{Input: t.Input, Cached: t.Cached, Output: t.Output, Total: t.Total(), Calls: t.Calls, Estimated: t.Estimated, Cost: t.Cost.Amount(), Unpriced: t.Unpriced}
}

// DescribeCost is empty if nothing was spent, and says so if a price was missing.
func DescribeCost(t api.Tokens) string {
	switch {
	case t.Total == 0:
		return ""
	case t.Unpriced == t.Total:
		return "no price"
	case t.Unpriced > 0:
		return "at least " + text.Money(t.Cost)
	}
	return text.Money(t.Cost)
}
