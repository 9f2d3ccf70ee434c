package templates

import (
	"fmt"
	"html/template"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/bailey-forge/bailey/internal/text"
)

func funcs() template.FuncMap {
	return template.FuncMap{
		"asset":   assetURL,
		"scripts": scriptURLs,
		"icon":    icon,
		"badge":   badge,
		"ago":     ago,
		"expiry":  expiry,
		"hint":    hint,
		"ticks":   ticks,
		"cannot":  cannot,
		"short":   short,
		"count":   Count,
		"bytes":   func(n int64) string { return humanize.IBytes(uint64(max(n, 0))) },
		"roughly": roughly,
		"money":   text.Money,
		"line":    text.Line,
		"lines":   text.Block,
	}
}

// Count writes "1 file" or "2 files". A noun that takes no plain s is given as "push|pushes".
func Count(n int, noun string) string {
	one, many, irregular := strings.Cut(noun, "|")
	if !irregular {
		many = one + "s"
	}
	if n == 1 {
		return "1 " + one
	}
	return humanize.Comma(int64(n)) + " " + many
}

// roughly writes a large number in a few characters, such as 1.2M.
func roughly(n int) string {
	return strings.ReplaceAll(humanize.SIWithDigits(float64(n), 1, ""), " ", "")
}

// short abbreviates a hash, given as a string or as an object's ID.
func short(hash any) string { return fmt.Sprintf("%.8s", fmt.Sprint(hash)) }

func ago(t time.Time) template.HTML {
	if t.IsZero() {
		return ""
	}
	t = t.UTC()
	return template.HTML(`<time datetime="` + t.Format(time.RFC3339) + `" title="` + t.Format("2 Jan 2006, 15:04:05 UTC") + `">` +
		relative(t, time.Now()) + `</time>`)
}

func expiry(t time.Time) template.HTML {
	if t.Before(time.Now()) {
		return "expired " + ago(t)
	}
	return "expires " + ago(t)
}

func relative(t, now time.Time) string {
	var span string
	switch d := now.Sub(t).Abs(); {
	case d < time.Minute && t.After(now.Add(time.Second)):
		span = fmt.Sprintf("%d s", d/time.Second)
	case d < time.Minute:
		return "just now"
	case d < time.Hour:
		span = fmt.Sprintf("%d min", d/time.Minute)
	case d < 24*time.Hour:
		span = Count(int(d/time.Hour), "hour")
	case d < 30*24*time.Hour:
		span = Count(int(d/(24*time.Hour)), "day")
	default:
		return t.Format("2 Jan 2006")
	}
	if t.After(now) {
		return "in " + span
	}
	return span + " ago"
}

// ticks shows a message of the forge's, with what stands between backticks as code.
func ticks(message string) template.HTML {
	parts := strings.Split(template.HTMLEscapeString(text.Block(message)), "`")
	var out strings.Builder
	for i, part := range parts {
		switch {
		case i%2 == 0:
			out.WriteString(part)
		case i == len(parts)-1:
			out.WriteString("`" + part)
		default:
			out.WriteString("<code>" + part + "</code>")
		}
	}
	return template.HTML(out.String())
}

// badge shows a state or a verdict, so that one word has one colour on every page. A subject may stand before it.
func badge(state any, subject ...string) template.HTML {
	word := fmt.Sprint(state)
	tone, symbol := "", ""
	switch word {
	case "succeeded", "passed", "promoted", "approved", "ready", "current", "done":
		tone, symbol = "good", "check"
	case "failed", "refused", "error", "timed-out", "timed out":
		tone, symbol = "bad", "cross"
	case "held", "stale", "blocked", "stalled":
		tone, symbol = "warn", "alert"
	case "asking":
		tone, symbol = "warn", "comment"
	case "running", "checking", "claimed", "working":
		tone, symbol = "info", "spinner"
	case "open", "proposed":
		tone, symbol = "info", "circle"
	case "queued", "pending", "sleeping", "waiting":
		symbol = "clock"
	case "discarded", "cancelled", "disabled", "expired", "superseded", "reverted", "closed":
		symbol = "stop"
	}
	label := template.HTMLEscapeString(strings.Join(append(subject, word), " "))
	return template.HTML(`<span class="badge `+tone+`">`) + icon(symbol) + template.HTML(label+`</span>`)
}
