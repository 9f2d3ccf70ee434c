package memory

import (
	"context"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/notice"
	"github.com/bailey-forge/bailey/memory/internal/graph"
	"github.com/bailey-forge/bailey/memory/internal/index"
	"github.com/bailey-forge/bailey/memory/internal/rank"
	"github.com/bailey-forge/bailey/memory/internal/record"
	"github.com/bailey-forge/bailey/memory/internal/words"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

const (
	maxQueryBytes = 64 << 10
	maxResults    = 1000
	maxListed     = 10_000
)

// The statuses of an episode.
const (
	Current    = "current"
	Stale      = "stale"
	Superseded = "superseded"
	Reverted   = "reverted"
)

// Episode is one piece of memory, as it stands now.
type Episode struct {
	ID, Kind, Text, Author   string
	Time                     time.Time
	Status, Trust            string
	DecidedBy, Reason        string
	Place, PlaceID           string
	Run, Thread              string
	Supersedes, SupersededBy string
	Citations                []Citation
	Commit                   object.ID
	Score                    float64
}

// selected is all that the index says of an episode. The rest is read from git, with the index free for others.
type selected struct {
	graph.Row
	place graph.PlaceState
	score float64
}

func withPlaces(x *index.Index, rows ...graph.Row) []selected {
	list := make([]selected, len(rows))
	for i, row := range rows {
		if list[i].Row = row; i > 0 && rows[i-1].Place == row.Place {
			list[i].place = list[i-1].place
		} else {
			list[i].place = x.Graph.PlaceState(row.Place)
		}
	}
	return list
}

func withScores(x *index.Index, ranked []rank.Episode) (list []selected) {
	for _, e := range ranked {
		list = append(list, selected{e.Row, x.Graph.PlaceState(e.Place), e.Score})
	}
	return list
}

// episodes leaves out, with a warning, those whose records have been damaged since they were indexed.
func (v *view) episodes(ctx context.Context, list []selected) ([]Episode, error) {
	episodes := make([]Episode, 0, len(list))
	for _, s := range list {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		r, err := record.Read(v.store.config.Repo, s.Record)
		if refs.IsDamage(err) {
			warnOfDamage(ctx)
			continue
		} else if err != nil {
			return nil, err
		}
		e := Episode{ID: r.ID, Kind: string(r.Kind), Text: r.Text, Author: r.Author(), Time: r.Time, Status: Current, Trust: s.Trust.String(),
			DecidedBy: s.AcceptedBy, Place: s.place.Name, PlaceID: r.Place, Run: s.Run, Thread: r.Thread,
			Supersedes: s.Supersedes, SupersededBy: s.SupersededBy, Commit: s.Record, Score: s.score}
		reverted := s.place.Reverted && s.Trust == graph.TrustDiscarded && r.Kind != record.Discard
		switch {
		case reverted: // whoever promoted it did not decide this
		case r.Kind == record.Discard && e.DecidedBy == "":
			e.DecidedBy, e.Reason = r.Actor.Name, r.Reason
		case s.Trust != graph.TrustProposed && e.DecidedBy == "":
			e.DecidedBy, e.Reason = s.place.By, s.place.Reason
		}
		for _, cited := range r.Citations {
			c, err := v.locate(ctx, cited)
			if err != nil {
				return nil, err
			}
			if e.Citations = append(e.Citations, c); c.Status == Stale {
				e.Status = Stale
			}
		}
		if reverted {
			e.Status = Reverted
		} else if s.Replaced() {
			e.Status = Superseded
		}
		episodes = append(episodes, e)
	}
	return episodes, nil
}

func checkQuery(query string, limit int) error {
	switch {
	case len(query) > maxQueryBytes:
		return fault.New(fault.Limit, "the query is longer than the limit of %d KiB", maxQueryBytes>>10).Hint("ask with the words that matter")
	case limit > maxResults:
		return fault.New(fault.Limit, "--limit is past the limit of %d", maxResults).Hint("ask for fewer, or page through `memory list`")
	}
	return nil
}

// warnOfLongQuestion is for a ranking, which takes only so many words.
func warnOfLongQuestion(ctx context.Context, question string) {
	if new(words.Reader).TooLong(question) {
		notice.Warn(ctx, fault.New(fault.Limit, "only the first %d different words of the question count", words.MaxTerms).Hint("ask with the words that matter"))
	}
}

// Recall lists the episodes that answer a question best. Cited text is searched for in the Place, if one is named.
func (m *Store) Recall(ctx context.Context, question string, limit int, place string) ([]Episode, error) {
	if err := checkQuery(question, limit); err != nil {
		return nil, err
	}
	v, err := m.viewOf(place)
	if err != nil {
		return nil, err
	}
	warnOfLongQuestion(ctx, question)
	var list []selected
	err = m.query(ctx, graph.Records, func(x *index.Index) error {
		ranked, err := rank.Episodes(x, question, limit)
		list = withScores(x, ranked)
		return err
	})
	if err != nil {
		return nil, err
	}
	return v.episodes(ctx, list)
}

// Show returns one episode, with its citations as the trunk has them.
func (m *Store) Show(ctx context.Context, id string) (Episode, error) {
	var list []selected
	err := m.query(ctx, graph.Records, func(x *index.Index) error {
		row, err := find(x, id)
		list = withPlaces(x, row)
		return err
	})
	if err != nil {
		return Episode{}, err
	}
	episodes, err := m.viewAt(m.config.Repo.Snapshot().TrunkTip()).episodes(ctx, list)
	if err != nil {
		return Episode{}, err
	}
	if len(episodes) == 0 {
		return Episode{}, fault.New(fault.Internal, "the record of the episode %s is damaged", list[0].ID).
			Hint("ask the forge's admin to run `bailey doctor`, which names the fix")
	}
	return episodes[0], nil
}

// Filter selects episodes. What is empty does not restrict it.
type Filter struct {
	Place, Path, Trust, Kind, Run, Thread string
	Limit, Offset                         int
}

// List returns episodes, newest first. With a Place, cited text is searched for there.
func (m *Store) List(ctx context.Context, f Filter) ([]Episode, error) {
	if f.Limit > maxListed {
		return nil, fault.New(fault.Limit, "--limit is past the limit of %d", maxListed).Hint("page through the list with --offset")
	}
	s := graph.Selection{Run: f.Run, Kind: record.Kind(f.Kind), Limit: f.Limit, Offset: f.Offset}
	for _, trust := range []graph.Trust{graph.TrustDiscarded, graph.TrustProposed, graph.TrustPromoted} {
		if trust.String() == f.Trust {
			s.Trust = trust
		}
	}
	if f.Thread != "" {
		s.Thread = index.NamedThread(strings.TrimSpace(f.Thread))
	}
	head, queue := m.config.Repo.Snapshot().TrunkTip(), graph.Records
	if f.Place != "" {
		p, err := m.config.Places.Find(f.Place)
		if err != nil {
			return nil, err
		}
		s.Place, head = p.ID, p.Head
	}
	if f.Path != "" {
		queue = graph.Code
	}
	var list []selected
	err := m.query(ctx, queue, func(x *index.Index) error {
		if f.Path != "" {
			s.Citing = namesOf(x, cleanPath(f.Path))
		}
		list = withPlaces(x, x.Graph.Select(s)...)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return m.viewAt(head).episodes(ctx, list)
}

// namesOf is a file and the names that it has had.
func namesOf(x *index.Index, path string) []graph.Key {
	keys := []graph.Key{graph.File.Key(path)}
	for _, n := range x.Graph.Names(path, -graph.RenamedTo) {
		keys = append(keys, n.Key)
	}
	return keys
}
