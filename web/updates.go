package web

import (
	"strings"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/templates"
)

// maxUpdatesInRow keeps an import of a thousand tags from filling a list.
const maxUpdatesInRow = 4

// update is a ref's change, as a page shows it.
type update struct {
	refs.Update
	Name, URL string
	Hidden    bool // one of the forge's own records
}

// updates is the start of a list of them.
type updates struct {
	Shown []update
	More  int
}

// Title names a push that has no title of its own.
func (u updates) Title() string {
	names := make([]string, len(u.Shown))
	for i, shown := range u.Shown {
		names[i] = shown.Name
	}
	title := "Push to " + strings.Join(names, ", ")
	if u.More > 0 {
		title += " and " + templates.Count(u.More, "other")
	}
	return title
}

// Updates prepares the part "updates" for a row.
func (f *frame) Updates(all []refs.Update) updates {
	return f.visit.updates(all, maxUpdatesInRow, true)
}

// updates links to what the refs hold, if that has entered the repository.
func (v *visit) updates(all []refs.Update, limit int, entered bool) updates {
	out := updates{More: max(len(all)-limit, 0)}
	for _, u := range all[:len(all)-out.More] {
		record, hidden := strings.CutPrefix(u.Ref, "refs/bailey/")
		shown := update{Update: u, Name: strings.TrimPrefix(strings.TrimPrefix(u.Ref, refs.Heads), "refs/"), Hidden: hidden}
		switch kind, _, _ := strings.Cut(record, "/"); {
		case !entered || u.New.IsZero():
		case !hidden:
			shown.URL = repoURL(v.repo.Name, "commit", u.New.String())
		case kind == "places" || kind == "tasks" || kind == "runs":
			shown.URL = repoURL(v.repo.Name, record)
		}
		out.Shown = append(out.Shown, shown)
	}
	return out
}
