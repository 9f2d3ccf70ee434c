package web

import (
	"slices"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/templates"
)

const (
	chartDays = 30
	chartSpan = api.Duration((chartDays - 1) * 24 * time.Hour) // and today

	// The units of the picture, which is stretched to fit.
	barStep, chartHeight, leastBar = 10, 100, 2
)

// spendChart has a bar for each day. It shows money, or tokens if nothing had a price.
type spendChart struct {
	Bars  []spendBar // oldest first
	Total api.Tokens
	Peak  spendBar
}

type spendBar struct {
	Day, Amount  string
	X, Y, Height int
	api.Tokens
}

// Today is the last bar.
func (c spendChart) Today() spendBar { return c.Bars[len(c.Bars)-1] }

func chartOf(days []api.Usage) (c spendChart) {
	for _, day := range days {
		c.Total.Cost, c.Total.Total, c.Total.Unpriced = c.Total.Cost+day.Cost, c.Total.Total+day.Total, c.Total.Unpriced+day.Unpriced
	}
	size := func(t api.Tokens) float64 { return t.Cost }
	amount := func(t api.Tokens) string { return text.Money(t.Cost) }
	if c.Total.Cost == 0 {
		size = func(t api.Tokens) float64 { return float64(t.Total) }
		amount = func(t api.Tokens) string { return templates.Count(t.Total, "token") }
	}
	first := time.Now().UTC().Add(-time.Duration(chartSpan))
	for i := range chartDays {
		date := first.AddDate(0, 0, i)
		bar := spendBar{Day: date.Format("2 Jan"), X: i*barStep + 1}
		if at := slices.IndexFunc(days, func(u api.Usage) bool { return u.Key == date.Format(time.DateOnly) }); at >= 0 {
			bar.Tokens = days[at].Tokens
		}
		if bar.Amount = amount(bar.Tokens); size(bar.Tokens) >= size(c.Peak.Tokens) {
			c.Peak = bar
		}
		c.Bars = append(c.Bars, bar)
	}
	for i := range c.Bars {
		bar := &c.Bars[i]
		if size(bar.Tokens) > 0 {
			bar.Height = max(int(chartHeight*size(bar.Tokens)/size(c.Peak.Tokens)), leastBar)
		}
		bar.Y = chartHeight - bar.Height
	}
	return c
}
