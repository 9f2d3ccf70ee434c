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

func (x *Index) indexRecord(id object.ID) error {
	r, err := record.Read(x.Objects, id)
	if refs.IsDamage(err) {
		x.Graph.Gaps.Set(graph.DamagedChain, record.Ref, true)
		return nil
	} else if err != nil {
		return err
	}
	for _, decided := range r.Episodes {
		row, exists := x.Graph.Episode(decided)
		switch {
		case r.Kind == record.Forget:
			older, err := x.inheritedSupersedes(row, r.Time)
			if err != nil {
				return err
			}
			if x.Graph.Forget(decided, older); exists {
				x.remove(row.Key)
			}
		case r.Kind == record.Accept && exists && !r.Actor.Agent:
			row.AcceptedBy = r.Actor.Name
			if err := x.updateTrust(row, x.Graph.PlaceState(row.Place)); err != nil {
				return err
			}
		}
	}
	if r.ID != "" && !x.Graph.Written(r.ID) {
		x.indexEpisode(id, r)
	}
	return nil
}

// inheritedSupersedes is what an episode supersedes, if it was promoted by the time that it was forgotten.
// Otherwise the trust of its successors would count for a link that no maintainer has seen.
func (x *Index) inheritedSupersedes(row graph.Row, forgotten time.Time) (older string, err error) {
	if row.Supersedes == "" {
		return "", nil
	}
	place := x.Graph.PlaceState(row.Place)
	if place.Reverted = false; place.Time.After(forgotten) { // a rebuild knows the outcome early
		place = graph.PlaceState{}
	}
	r, err := record.Read(x.Objects, row.Record)
	if err != nil || trust(row, r, place) != graph.TrustPromoted {
		return "", err
	}
	return row.Supersedes, nil
}

// AddEpisodes indexes episodes that git does not have, for an evaluation.
func (x *Index) AddEpisodes(records []record.Record) error {
	x.Graph.Begin()
	x.unwritten = map[string]record.Record{}
	for _, r := range records {
		x.unwritten[r.ID] = r
		x.indexEpisode(object.ID{}, r)
	}
	return x.commit()
}

// Record reads an episode.
func (x *Index) Record(row graph.Row) (record.Record, error) {
	if r, ok := x.unwritten[row.ID]; ok {
		return r, nil
	}
	return record.Read(x.Objects, row.Record)
}

func (x *Index) indexEpisode(commit object.ID, r record.Record) {
	row := graph.Row{ID: r.ID, Record: commit, Kind: r.Kind, Place: r.Place, Run: r.Actor.Run, Supersedes: r.Supersedes}
	switch {
	case r.Kind != record.Note:
		x.Graph.Pending.Remove(r.ID)
	case r.Thread != "":
		row.Thread = NamedThread(r.Thread)
	case row.Run != "":
		row.Thread = "run:" + row.Run
	}
	if r.Vouched && !r.Actor.Agent {
		row.AcceptedBy = r.Actor.Name
	}
	place := x.Graph.PlaceState(r.Place)
	row.Trust, row.Outdated = trust(row, r, place), outdated(row, r, place)
	x.Graph.AddEpisode(&row)
	x.putEpisode(row, r)
	if r.Kind.InOwnWords() {
		x.Graph.Link(x.Graph.Name(graph.Actor, r.Actor.Name), graph.Wrote, row.Key, r.Time)
	}
	if row.Run != "" {
		x.Graph.Link(x.Graph.Name(graph.Run, row.Run), graph.Wrote, row.Key, r.Time)
	}
	if r.Place != "" {
		x.Graph.Link(row.Key, graph.WrittenIn, x.Graph.Name(graph.Place, r.Place), r.Time)
	}
	for _, c := range r.Citations {
		x.Graph.Link(row.Key, graph.Cites, x.Graph.Name(graph.File, c.Path), r.Time)
	}
	if r.Supersedes == "" {
		return
	}
	if old, ok := x.Graph.Episode(r.Supersedes); ok {
		x.Graph.Link(row.Key, graph.Supersedes, old.Key, r.Time)
	}
}

// trust decides how far an episode is trusted. No other code does.
func trust(row graph.Row, r record.Record, place graph.PlaceState) graph.Trust {
	switch {
	case row.AcceptedBy != "":
		return graph.TrustPromoted
	case r.Kind == record.Discard || place.State == places.Discarded || place.Reverted:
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

// outdated reports whether an episode is the record of a discard that has been taken back.
func outdated(row graph.Row, r record.Record, place graph.PlaceState) bool {
	return r.Kind == record.Discard && row.AcceptedBy == "" && place.Time.After(r.Time)
}

func (x *Index) putEpisode(row graph.Row, r record.Record) {
	d := document{terms: x.reader.Count(r.Searchable()), authors: []string{r.Author()}, trust: row.Trust, lesson: r.Kind.Teaches(),
		parts: map[string]map[string]int{PartAttempt: x.reader.Count(r.Attempt())}}
	if row.Trust == graph.TrustPromoted && len(r.Citations) > 0 {
		d.parts[PartCiting] = d.terms
	}
	for _, c := range r.Citations {
		d.paths = append(d.paths, c.Path)
	}
	x.put(row.Key, d)
}

// trustUpdate applies a Place's state to its episodes, a part at a time.
type trustUpdate struct {
	Place  string
	Before graph.Key
}

func (x *Index) updateTrustInPlace(w trustUpdate) error {
	verdict, rows := x.Graph.PlaceState(w.Place), x.Graph.Select(graph.Selection{Place: w.Place, Before: w.Before, Limit: recordsPerJob})
	for _, row := range rows {
		if err := x.updateTrust(row, verdict); err != nil {
			return err
		}
	}
	if len(rows) == recordsPerJob {
		x.enqueue(1, work{Trust: &trustUpdate{w.Place, rows[len(rows)-1].Key}})
	}
	return nil
}

func (x *Index) updateTrust(row graph.Row, place graph.PlaceState) error {
	r, err := record.Read(x.Objects, row.Record)
	if err != nil {
		return err
	}
	before := row.Trust
	row.Trust, row.Outdated = trust(row, r, place), outdated(row, r, place)
	if x.Graph.SetTrust(row); row.Trust != before {
		x.putEpisode(row, r)
	}
	return nil
}
