package index

import (
	"cmp"
	"slices"
	"time"

	"github.com/bailey-forge/bailey/memory/internal/graph"
	"github.com/bailey-forge/bailey/memory/internal/record"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// NamedThread is how the graph knows a thread that a writer named, apart from those of runs.
func NamedThread(name string) string { return "thread:" + name }

func (x *Index) record(id object.ID) error {
	r, err := record.Read(x.Objects, id)
	if refs.IsDamage(err) {
		x.SetGap(graph.DamagedChain, record.Ref, true)
		return nil
	} else if err != nil {
		return err
	}
	for _, decided := range r.Episodes {
		row, exists := x.Episode(decided)
		switch {
		case r.Kind == record.Forget:
			older, err := x.handedOn(row, r.Time)
			if err != nil {
				return err
			}
			if x.Forget(decided, older); exists {
				x.remove(row.Key)
			}
		case r.Kind == record.Accept && exists && !r.Actor.Agent:
			row.AcceptedBy = r.Actor.Name
			if err := x.weigh(row, x.Verdict(row.Place)); err != nil {
				return err
			}
		}
	}
	if r.ID != "" && !x.Written(r.ID) {
		x.episode(id, r)
	}
	return nil
}

// handedOn is what an episode supersedes, if it was promoted by the time that it was forgotten.
// Otherwise the trust of its successors would count for a link that no maintainer has seen.
func (x *Index) handedOn(row graph.Row, forgotten time.Time) (older string, err error) {
	if row.Supersedes == "" {
		return "", nil
	}
	place := x.Verdict(row.Place)
	if place.Time.After(forgotten) { // a rebuild knows the verdict early
		place = graph.Verdict{}
	}
	r, err := record.Read(x.Objects, row.Record)
	if err != nil || trust(row, r, place) != graph.TrustPromoted {
		return "", err
	}
	return row.Supersedes, nil
}

func (x *Index) episode(commit object.ID, r record.Record) {
	row := graph.Row{ID: r.ID, Record: commit, Kind: r.Kind, Place: r.Place, Run: r.Actor.Run, Supersedes: r.Supersedes}
	switch {
	case r.Kind != record.Note:
		x.Settle(r.ID)
	case r.Thread != "":
		row.Thread = NamedThread(r.Thread)
	case row.Run != "":
		row.Thread = "run:" + row.Run
	}
	if r.Vouched && !r.Actor.Agent {
		row.AcceptedBy = r.Actor.Name
	}
	row.Trust = trust(row, r, x.Verdict(r.Place))
	x.AddEpisode(&row)
	x.putEpisode(row, r)
	if r.Kind == record.Note {
		x.Link(x.Name(graph.Actor, r.Actor.Name), graph.Wrote, row.Key, r.Time)
	}
	if row.Run != "" {
		x.Link(x.Name(graph.Run, row.Run), graph.Wrote, row.Key, r.Time)
	}
	if r.Place != "" {
		x.Link(row.Key, graph.WrittenIn, x.Name(graph.Place, r.Place), r.Time)
	}
	for _, c := range r.Citations {
		x.Link(row.Key, graph.Cites, x.Name(graph.File, c.Path), r.Time)
	}
	if r.Supersedes == "" {
		return
	}
	if old, ok := x.Episode(r.Supersedes); ok {
		x.Link(row.Key, graph.Supersedes, old.Key, r.Time)
	}
}

// trust is the whole rule.
func trust(row graph.Row, r record.Record, place graph.Verdict) graph.Trust {
	switch {
	case row.AcceptedBy != "":
		return graph.TrustPromoted
	case r.Kind == record.Discard || place.State == places.Discarded:
		return graph.TrustDiscarded
	case place.State != places.Promoted || (place.Decision != nil && place.Decision.Unattended):
		return graph.TrustProposed
	case r.Kind == record.Promotion, place.Decision != nil && slices.Contains(place.Decision.Episodes, r.ID):
		return graph.TrustPromoted
	case place.Decision.Trusts(r.ID) && !r.Time.After(cmp.Or(place.Asked, place.Time)): // the promoter cannot have seen a later one
		return graph.TrustPromoted
	}
	return graph.TrustProposed
}

func (x *Index) putEpisode(row graph.Row, r record.Record) {
	d := document{text: r.Searchable(), authors: []string{r.Author()}, trust: row.Trust}
	for _, c := range r.Citations {
		d.paths = append(d.paths, c.Path)
	}
	x.put(row.Key, d)
}

// reweighing applies a Place's verdict to its episodes, a part at a time.
type reweighing struct {
	Place  string
	Before graph.Key
}

func (x *Index) reweigh(w reweighing) error {
	verdict, rows := x.Verdict(w.Place), x.Select(graph.Selection{Place: w.Place, Before: w.Before, Limit: recordsPerJob})
	for _, row := range rows {
		if err := x.weigh(row, verdict); err != nil {
			return err
		}
	}
	if len(rows) == recordsPerJob {
		x.follow(1, work{Reweigh: &reweighing{w.Place, rows[len(rows)-1].Key}})
	}
	return nil
}

func (x *Index) weigh(row graph.Row, place graph.Verdict) error {
	r, err := record.Read(x.Objects, row.Record)
	if err != nil {
		return err
	}
	before := row.Trust
	row.Trust = trust(row, r, place)
	if x.SetTrust(row); row.Trust != before {
		x.putEpisode(row, r)
	}
	return nil
}
