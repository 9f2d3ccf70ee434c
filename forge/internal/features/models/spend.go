package models

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/notice"
	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/runs"
)

const (
	// These keep every sum far from the end of its 64 bits.
	maxPrice, maxCap = 100_000, 1_000_000_000

	// otherRepos is the key for spend in repositories that are deleted, or that the caller may not read.
	otherRepos = "(other)"
)

func (svc *Service) spendOps() []ops.Op {
	return []ops.Op{
		ops.Handle(api.ModelPriceOp, svc.modelPrice, func(w *command.Printer, m api.Model) {
			view.Table("MODEL INPUT CACHED OUTPUT", func(p api.Price) []string {
				exact := func(price float64) string { return strconv.FormatFloat(price, 'f', -1, 64) }
				return []string{m.Name + "/" + p.ModelID, exact(p.Input), exact(p.Cached), exact(p.Output)}
			})(w, m.Prices)
		}),
		ops.Handle(api.ModelCapOp, svc.modelCap, func(w *command.Printer, m api.Model) {
			w.Line("%s has cost %s this month%s.", m.Name, describeMonth(m), view.NoteIf(m.MonthlyCap == nil, ", and has no cap"))
		}),
		ops.Handle(api.UsageOp, svc.usage, view.Table("KEY CALLS TOKENS COST", func(u api.Usage) []string {
			return []string{u.Key, strconv.Itoa(u.Calls), view.NoteIf(u.Estimated > 0, "about ") + strconv.Itoa(u.Total), view.DescribeCost(u.Tokens)}
		})),
	}
}

func parseMoney(flag string, typed json.Number, most int) (int64, error) {
	n, err := typed.Float64()
	if inRange := n >= 0 && n <= float64(most); err != nil || !inRange {
		return 0, fault.New(fault.Usage, "--%s must be a number from 0 to %d", flag, most).Hint("write it like 2.50, with no currency")
	}
	return int64(runs.MoneyOf(n)), nil
}

func (svc *Service) modelPrice(ctx context.Context, c *host.Call, in api.ModelPrice) (out api.Model, err error) {
	name, id, _ := strings.Cut(in.Model, "/")
	if id == "" || !runs.IsModelID(id) {
		return out, fault.New(fault.Usage, "the model is not NAME/MODEL_ID").Hint("NAME is from `model list`, and MODEL_ID is the provider's name for the model")
	}
	price := accounts.Price{ModelID: id}
	if price.Input, err = parseMoney("input", in.Input, maxPrice); err != nil {
		return out, err
	}
	if price.Cached, err = parseMoney("cached", cmp.Or(in.Cached, in.Input), maxPrice); err != nil {
		return out, err
	}
	if price.Output, err = parseMoney("output", in.Output, maxPrice); err != nil {
		return out, err
	}
	m, err := svc.ownModel(ctx, c, name)
	if err != nil {
		return out, err
	}
	if err := svc.Spend.SetPrice(ctx, m, price); err != nil {
		return out, err
	}
	return svc.withSpend(ctx, c, m)
}

func (svc *Service) modelCap(ctx context.Context, c *host.Call, in api.ModelCap) (out api.Model, err error) {
	if in.None == (in.Monthly != "") {
		return out, fault.New(fault.Usage, "give either --monthly or --none").Hint("--monthly 50 sets a cap, and --none removes it")
	}
	var monthly *int64
	if !in.None {
		limit, err := parseMoney("monthly", in.Monthly, maxCap)
		if err != nil {
			return out, err
		}
		monthly = &limit
	}
	m, err := svc.ownModel(ctx, c, in.Name)
	if err != nil {
		return out, err
	}
	if err := svc.Spend.SetCap(ctx, m, monthly); err != nil {
		return out, err
	}
	out, err = svc.withSpend(ctx, c, m)
	if err == nil && monthly != nil && len(out.Prices) == 0 {
		notice.Warn(ctx, fault.New(fault.Conflict, "%s has no price yet, so it refuses every call", m.Name).Hint("give one with `model price %s/MODEL_ID --input N --output N`", m.Name))
	}
	return out, err
}

// withSpend is modelOf, with its prices and its month.
func (svc *Service) withSpend(ctx context.Context, c *host.Call, m accounts.Model) (api.Model, error) {
	out := modelOf(c, m)
	prices, err := svc.Spend.Prices(ctx, m)
	if err != nil {
		return out, err
	}
	out.Prices = ops.Each(prices, func(p accounts.Price) api.Price {
		return api.Price{ModelID: p.ModelID, Input: amount(p.Input), Cached: amount(p.Cached), Output: amount(p.Output)}
	})
	month, err := svc.Spend.Month(ctx, m, time.Now())
	if out.MonthCost = amount(month.Spent); month.Cap != nil {
		out.MonthlyCap = new(amount(*month.Cap))
	}
	return out, err
}

func describeMonth(m api.Model) string {
	if m.MonthlyCap == nil {
		return text.Money(m.MonthCost)
	}
	return text.Money(m.MonthCost) + " of " + text.Money(*m.MonthlyCap)
}

func (svc *Service) usage(ctx context.Context, c *host.Call, in api.UsageQuery) ([]api.Usage, error) {
	all, err := svc.Spend.Since(ctx, time.Now().Add(-time.Duration(in.Since)))
	if err != nil {
		return nil, err
	}
	names, sums := map[string]string{}, map[string]runs.Tokens{}
	for _, spent := range all {
		repo, known := names[spent.Dir]
		if !known {
			if repo, err = svc.readableName(ctx, c, spent.Dir); err != nil {
				return nil, err
			}
			names[spent.Dir] = repo
		}
		if pays := c.Actor().Human() && c.Account.Name == spent.Owner; repo != "" || pays {
			key := keyOf(spent, in.By, cmp.Or(repo, otherRepos))
			sums[key] = sums[key].Plus(tokensOf(spent.Cost))
		}
	}
	keys := slices.SortedFunc(maps.Keys(sums), func(x, y string) int {
		if in.By == "day" {
			return cmp.Compare(y, x)
		}
		return cmp.Or(cmp.Compare(sums[y].Cost, sums[x].Cost), cmp.Compare(sums[y].Total(), sums[x].Total()), cmp.Compare(x, y))
	})
	return ops.Each(keys, func(key string) api.Usage { return api.Usage{Key: key, Tokens: view.Tokens(sums[key])} }), nil
}

// readableName is empty for a repository that is deleted, or that the caller may not read.
func (svc *Service) readableName(ctx context.Context, c *host.Call, dir string) (string, error) {
	listed, err := svc.Repos.RepoByDir(ctx, dir)
	if fault.KindOf(err) == fault.NotFound {
		return "", nil
	} else if err != nil {
		return "", err
	}
	role, err := c.Role(ctx, c.Identity, listed)
	return view.NoteIf(role != "", listed.Name), err
}

func keyOf(spent accounts.Spend, by, repo string) string {
	switch by {
	case "model":
		return strings.TrimSuffix(spent.Owner+":"+spent.Model+"/"+spent.ModelID, "/")
	case "repo":
		return repo
	case "day":
		return spent.Day
	}
	return spent.Actor
}
