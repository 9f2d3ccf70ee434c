package accounts

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
)

// SpendStore holds the prices and caps of models, and what runs have spent. Money is in billionths of its currency.
type SpendStore struct{ *database }

const maxPrices = 200 // of one model

// Price is what a million tokens of one of a provider's models cost.
type Price struct {
	ModelID               string
	Input, Cached, Output int64
}

// Cost is what some calls have used.
type Cost struct {
	Input, Cached, Output int
	Calls, Estimated      int
	Money                 int64
	Unpriced              int // the tokens that Money leaves out
}

// Spend is the [Cost] of one actor's calls to one model, in one repository and on one day.
type Spend struct {
	Day                   string // such as 2026-03-31, in UTC
	Owner, Model, ModelID string
	Actor                 string
	Dir                   string // of the repository, which may have been deleted
	Cost
}

// Day is the [Spend.Day] of a time.
func Day(t time.Time) string { return t.UTC().Format(time.DateOnly) }

const ofModel = "(SELECT id FROM models WHERE owner = ?1 AND name = ?2)"

// SetPrice adds or replaces a price.
func (s SpendStore) SetPrice(ctx context.Context, m Model, p Price) error {
	detail := fmt.Sprintf("%s: input %g, cached %g, output %g", p.ModelID, amount(p.Input), amount(p.Cached), amount(p.Output))
	return s.audited(ctx, "model price", m.FullName(), detail, func(tx *sql.Tx) error {
		others, err := scanValue[int](tx.QueryRowContext(ctx, "SELECT count(*) FROM model_prices WHERE model = "+ofModel+" AND model_id != ?3", m.Owner, m.Name, p.ModelID))
		if err != nil {
			return err
		}
		if others >= maxPrices {
			return fault.New(fault.Limit, "%s has the limit of %d prices", m.Name, maxPrices).Hint("add the provider again under another name")
		}
		return changeRows(ctx, tx, errModelGone, "INSERT OR REPLACE INTO model_prices SELECT id, ?3, ?4, ?5, ?6 FROM models WHERE owner = ?1 AND name = ?2",
			m.Owner, m.Name, p.ModelID, p.Input, p.Cached, p.Output)
	})
}

func amount(money int64) float64 { return float64(money) / 1e9 }

// Prices lists a model's prices by ID.
func (s SpendStore) Prices(ctx context.Context, m Model) ([]Price, error) {
	return readAll(ctx, s.database, func(r row) (p Price, err error) {
		err = r.Scan(&p.ModelID, &p.Input, &p.Cached, &p.Output)
		return p, err
	}, "SELECT model_id, input, cached, output FROM model_prices WHERE model = "+ofModel+" ORDER BY model_id", m.Owner, m.Name)
}

// SetCap limits what a model may cost in a month. A nil cap is none.
func (s SpendStore) SetCap(ctx context.Context, m Model, monthly *int64) error {
	detail := "none"
	if monthly != nil {
		detail = fmt.Sprintf("%g a month", amount(*monthly))
	}
	return s.audited(ctx, "model cap", m.FullName(), detail, func(tx *sql.Tx) error {
		return changeRows(ctx, tx, errModelGone, "UPDATE models SET monthly_cap = ? WHERE owner = ? AND name = ?", monthly, m.Owner, m.Name)
	})
}

// Month is how a model stands in a calendar month.
type Month struct {
	Cap   *int64 // nil for none
	Spent int64
}

// Month is for the month, in UTC, that holds a time.
func (s SpendStore) Month(ctx context.Context, m Model, now time.Time) (Month, error) {
	return readOne(ctx, s.database, func(r row) (month Month, err error) {
		err = r.Scan(&month.Cap, &month.Spent)
		return month, err
	}, `SELECT (SELECT monthly_cap FROM models WHERE owner = ?1 AND name = ?2),
		(SELECT coalesce(sum(cost), 0) FROM spend WHERE owner = ?1 AND model = ?2 AND day >= ?3)`, m.Owner, m.Name, now.UTC().Format("2006-01")+"-01")
}

const (
	costColumns = "input, cached, output, calls, estimated, cost, unpriced"
	addCost     = ` ON CONFLICT DO UPDATE SET input = input + excluded.input, cached = cached + excluded.cached, output = output + excluded.output,
		calls = calls + excluded.calls, estimated = estimated + excluded.estimated, cost = cost + excluded.cost, unpriced = unpriced + excluded.unpriced`
)

// fields are in the order of costColumns.
func (c *Cost) fields() []any {
	return []any{&c.Input, &c.Cached, &c.Output, &c.Calls, &c.Estimated, &c.Money, &c.Unpriced}
}

// Add counts what a run has spent. It may use the disk's reserve, since the provider has charged for it already.
func (s SpendStore) Add(ctx context.Context, run string, spent Spend) error {
	return s.write(Urgent(ctx), func(tx *sql.Tx) error {
		err := changeRows(ctx, tx, nil, "INSERT INTO spend VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"+addCost,
			append([]any{spent.Day, spent.Owner, spent.Model, spent.ModelID, spent.Actor, spent.Dir}, spent.fields()...)...)
		if err != nil {
			return err
		}
		return changeRows(ctx, tx, nil, "INSERT INTO run_spend SELECT dir, ?, ?, ?, ?, ?, ?, ?, ? FROM repos WHERE dir = ?"+addCost,
			append(append([]any{run}, spent.fields()...), spent.Dir)...)
	})
}

// OfRun is all that has been added for a run.
func (s SpendStore) OfRun(ctx context.Context, dir, run string) (Cost, error) {
	cost, err := readOne(ctx, s.database, func(r row) (c Cost, err error) {
		err = r.Scan(c.fields()...)
		return c, err
	}, "SELECT "+costColumns+" FROM run_spend WHERE dir = ? AND run = ?", dir, run)
	if errors.Is(err, sql.ErrNoRows) {
		return Cost{}, nil
	}
	return cost, err
}

// Since lists all spend from the day that holds a time. Its size does not depend on the number of runs.
func (s SpendStore) Since(ctx context.Context, since time.Time) ([]Spend, error) {
	return readAll(ctx, s.database, func(r row) (spent Spend, err error) {
		err = r.Scan(append([]any{&spent.Day, &spent.Owner, &spent.Model, &spent.ModelID, &spent.Actor, &spent.Dir}, spent.fields()...)...)
		return spent, err
	}, "SELECT day, owner, model, model_id, actor, dir, "+costColumns+" FROM spend WHERE day >= ?", Day(since))
}
