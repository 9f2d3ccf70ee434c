package memory

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/notice"
	"github.com/bailey-forge/bailey/memory/internal/graph"
	"github.com/bailey-forge/bailey/memory/internal/index"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs/diff"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/refs/trace"
	"github.com/bailey-forge/bailey/runs"
)

const (
	maxWhyEpisodes = 20
	maxWhyCiting   = 200 // episodes on the file, among which those on the line are searched for
	maxWhyPlaces   = 20
)

// Why is where a line came from. It rests on the forge's own records, never on what a commit says of itself.
type Why struct {
	Commit, Original object.ID // the Place's own commit is Original, if Commit is a squash
	Subject, Author  string
	Time             time.Time
	Actor            string
	Place, PlaceID   string
	Run, Step        string
	PromotedBy       string
	Episodes         []Episode
}

// Why explains a line, given as PATH:LINE, of a revision or else of the trunk.
func (m *Store) Why(ctx context.Context, line, revision string) (w Why, err error) {
	repo, at := m.config.Repo, m.config.Repo.Snapshot()
	s, err := parseSpan(line)
	if err == nil && (s.from == 0 || s.to != s.from) {
		err = fault.New(fault.Invalid, "%s is not one line of a file", quoted(line)).Hint("write PATH:LINE, such as src/main.go:12")
	}
	if err != nil {
		return w, err
	}
	tip, err := repo.Resolve(ctx, at, cmp.Or(revision, "HEAD"))
	if err != nil {
		return w, err
	}
	origins, err := repo.Trace.Blame(ctx, trace.Version{Commit: tip, Path: s.path}, s.from, s.to)
	if err != nil {
		return w, err
	}
	origin := origins[0]
	c, err := object.ReadCommit(repo, origin.Commit)
	if err != nil {
		return w, err
	}
	author := trace.Contact{Name: c.Author.Name, Email: c.Author.Email}
	proper, err := repo.Trace.Mailmap(ctx, []trace.Contact{author})
	if err != nil {
		return w, err
	}
	w = Why{Commit: origin.Commit, Subject: c.Subject(), Author: proper[author].Name, Time: c.Author.When}
	if origin, err = m.beforeSquash(ctx, origin); err != nil {
		return w, err
	}
	if origin.Commit != w.Commit {
		w.Original = origin.Commit
	}
	var citing, related []selected
	err = m.query(ctx, graph.Code, func(x *index.Index) error {
		w.attribute(x, origin.Commit)
		citing, related = withPlaces(x, x.Graph.Select(graph.Selection{Citing: namesOf(x, s.path), Limit: maxWhyCiting + 1})...), nil
		for _, of := range []graph.Selection{{Run: w.Run}, {Place: w.PlaceID}} {
			if of.Limit = maxWhyEpisodes + 1; of.Run+of.Place != "" {
				related = append(related, withPlaces(x, x.Graph.Select(of)...)...)
			}
		}
		return nil
	})
	if err == nil && w.Run != "" {
		var writer runs.Record
		if writer, err = runs.StepThatWrote(repo, at.Get(runs.RefPrefix+w.Run), origin.Commit, origin.Path, origin.Line); writer.Step != nil {
			w.Step = writer.Step.Name
		}
	}
	if err == nil {
		w.Episodes, err = m.viewAt(tip).episodesOfLine(ctx, s, citing, related)
	}
	return w, err
}

// beforeSquash follows a line from the commit that landed a Place back into that Place's own commits.
func (m *Store) beforeSquash(ctx context.Context, origin trace.Origin) (trace.Origin, error) {
	var place graph.Node
	err := m.query(ctx, graph.Records, func(x *index.Index) error {
		place, _ = oldest(x, graph.Commit.Key(origin.Commit.String()), -graph.LandedAs)
		return nil
	})
	if err != nil || place.Object.IsZero() {
		return origin, err
	}
	var versions [2][]string
	for i, commit := range []object.ID{place.Object, origin.Commit} {
		content, err := m.readCitable(commit, origin.Path)
		if err != nil {
			if fault.KindOf(err) != fault.Internal { // the trunk had renamed the file
				err = nil
			}
			return origin, err
		}
		versions[i] = diff.Split(string(content))
	}
	line := slices.Index(diff.Kept(versions[0], versions[1]), origin.Line-1) + 1
	if line == 0 {
		return origin, nil
	}
	origins, err := m.config.Repo.Trace.Blame(ctx, trace.Version{Commit: place.Object, Path: origin.Path}, line, line)
	if err != nil {
		return origin, err
	}
	return origins[0], nil
}

func oldest(x *index.Index, key graph.Key, r graph.Relation) (n graph.Node, when int64) {
	for _, e := range x.Graph.Oldest(key, r, 1) {
		n, _ = x.Graph.Node(e.Other)
		when = e.Time
	}
	return n, when
}

// attribute credits whoever first pushed a commit, and the Place that first landed it, or else first held it.
func (w *Why) attribute(x *index.Index, commit object.ID) {
	key := graph.Commit.Key(commit.String())
	pusher, pushed := oldest(x, key, -graph.Pushed)
	if run, produced := oldest(x, key, -graph.Produced); produced == pushed {
		w.Run = run.Name
	}
	var chosen graph.PlaceState
	for _, e := range append(x.Graph.Oldest(key, -graph.LandedAs, 1), x.Graph.Oldest(key, -graph.Contains, maxWhyPlaces)...) {
		place, _ := x.Graph.Node(e.Other)
		v := x.Graph.PlaceState(place.Name)
		if chosen.Name == "" || (v.State == places.Promoted && (chosen.State != places.Promoted || v.Time.Before(chosen.Time))) {
			chosen, w.PlaceID, w.Actor = v, place.Name, place.Author
		}
	}
	if w.Actor, w.Place = cmp.Or(pusher.Name, w.Actor), chosen.Name; chosen.State == places.Promoted {
		w.PromotedBy = chosen.By
	}
}

// episodesOfLine lists the episodes that cite a line, then those of its run and Place.
func (v *view) episodesOfLine(ctx context.Context, line span, citing, related []selected) ([]Episode, error) {
	if len(citing) > maxWhyCiting {
		citing = citing[:maxWhyCiting]
		notice.Warn(ctx, fault.New(fault.Limit, "only the latest %d episodes that cite the file were searched for the line", maxWhyCiting).
			Hint("`memory list {repo} --path PATH` lists them all"))
	}
	episodes, err := v.episodes(ctx, citing)
	if err != nil {
		return nil, err
	}
	episodes = slices.DeleteFunc(episodes, func(e Episode) bool {
		return !slices.ContainsFunc(e.Citations, func(c Citation) bool {
			return c.Status == Current && c.Path == line.path && (c.From == 0 || (c.From <= line.from && line.from <= c.To))
		})
	})
	more, err := v.episodes(ctx, related)
	for _, e := range more {
		if !slices.ContainsFunc(episodes, func(known Episode) bool { return known.ID == e.ID }) {
			episodes = append(episodes, e)
		}
	}
	if len(episodes) > maxWhyEpisodes {
		episodes = episodes[:maxWhyEpisodes]
		notice.Warn(ctx, fault.New(fault.Limit, "the line has more episodes than these %d", maxWhyEpisodes).
			Hint("`memory list {repo}` lists them all, with --path, --run or --place"))
	}
	return episodes, err
}
