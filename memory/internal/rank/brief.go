package rank

import (
	"cmp"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/memory/internal/fulltext"
	"github.com/bailey-forge/bailey/memory/internal/graph"
	"github.com/bailey-forge/bailey/memory/internal/index"
	"github.com/bailey-forge/bailey/memory/internal/record"
	"github.com/bailey-forge/bailey/memory/internal/words"
)

// How much of a task's topic an episode must hold.
const (
	aboutEnough = 0.4 // if it cites a likely file, or nothing
	aboutWholly = 0.6 // if it cites only other files, or is the record of an attempt
)

const (
	briefLength = 10
	maxAttempts = 3
)

// Brief lists the episodes that would help with a task, which may be none. files is what [Files] gave for it.
func Brief(x *index.Index, task string, files []File) ([]Episode, error) {
	concerns, err := concernsOf(x, task, files)
	if err != nil {
		return nil, err
	}
	found, err := notesFor(x, newTopic(task), concerns)
	if err != nil {
		return nil, err
	}
	chosen := choose(found, concerns)
	has := func(key graph.Key) bool {
		return slices.ContainsFunc(chosen, func(e Episode) bool { return e.Key == key })
	}
	for _, e := range chosen { // in a conversation, the answer follows the turn that has the words
		if strings.HasPrefix(e.Thread, index.NamedThread("")) && e.own >= aboutWholly {
			if reply, ok := x.Graph.Turn(e.Thread, e.Turn+1); ok && !has(reply.Key) && !reply.Replaced() {
				chosen = append(chosen, Episode{Row: reply, Score: e.Score})
			}
		}
	}
	attempts, err := attemptsAt(x, task, concerns)
	chosen = append(chosen, slices.DeleteFunc(attempts, func(e Episode) bool { return has(e.Key) })...)
	slices.SortStableFunc(chosen, func(a, b Episode) int { return trustOrder(a) - trustOrder(b) })
	return chosen, err
}

// choose takes the best note of each file first, so that one file's many notes leave room for the others.
// Only the likeliest file, and those that the task names, bring more than one.
func choose(notes []note, concerns map[string]concern) []Episode {
	var first, further []Episode
	seen := map[string]bool{}
	for _, n := range notes {
		if !seen[n.file] {
			first = append(first, n.Episode)
		} else if n.file == "" || concerns[n.file].weight == 1 {
			further = append(further, n.Episode)
		}
		seen[n.file] = true
	}
	chosen := slices.Concat(first, further)
	// However many episodes an agent writes, the reviewed ones keep their room. The last place is for a better one that is not reviewed.
	slices.SortStableFunc(chosen, func(a, b Episode) int { return min(trustOrder(a), 1) - min(trustOrder(b), 1) })
	if i := slices.IndexFunc(chosen, func(e Episode) bool { return trustOrder(e) > 0 }); i >= briefLength && chosen[i].Score > chosen[briefLength-1].Score {
		chosen[briefLength-1] = chosen[i]
	}
	return chosen[:min(len(chosen), briefLength)]
}

// note is an episode that a brief could hold, and the likeliest file that it cites, if any is likely.
type note struct {
	Episode
	file string
}

// notesFor lists the episodes that are about a topic or its files, best first.
func notesFor(x *index.Index, t topic, concerns map[string]concern) (notes []note, err error) {
	cited, rows := map[graph.Key][]string{}, map[graph.Key]graph.Row{}
	var paths []string
	for file := range concerns {
		keys := []graph.Key{graph.File.Key(file)}
		paths = append(paths, file)
		for _, n := range x.Graph.Names(file, -graph.RenamedTo) {
			keys, paths = append(keys, n.Key), append(paths, n.Name)
		}
		for _, trust := range []graph.Trust{graph.TrustPromoted, graph.TrustProposed, graph.TrustDiscarded} { // so that none crowds out another
			for _, row := range x.Graph.Select(graph.Selection{Citing: keys, Trust: trust, Limit: candidateCount}) {
				rows[row.Key], cited[row.Key] = row, append(cited[row.Key], file)
			}
		}
	}
	about := map[graph.Key]float64{}
	for _, filter := range []fulltext.Filter{index.Lessons(), only(graph.TrustPromoted), index.AtPaths(paths)} {
		if len(t.terms) == 0 {
			break
		}
		found, err := x.Search(graph.Episode, fulltext.Query{Terms: t.terms, Model: prose, Filters: []fulltext.Filter{filter}, Limit: candidateCount})
		if err != nil {
			return nil, err
		}
		share := t.measure(found, x.Graph.Corpus[graph.Episode].Documents)
		var keys []graph.Key
		for _, hit := range found.Hits {
			key := graph.Key(hit.Key)
			if about[key] = share(hit.Held); about[key] >= aboutEnough {
				keys = append(keys, key)
			}
		}
		for _, row := range x.Graph.EpisodesAt(keys...) {
			rows[row.Key] = row
		}
	}
	for key, row := range rows {
		n, sure, weight := note{Episode: Episode{Row: row, own: about[key]}}, false, 0.0
		slices.SortFunc(cited[key], func(a, b string) int {
			return cmp.Or(cmp.Compare(concerns[a].weight, concerns[b].weight), cmp.Compare(a, b))
		})
		for _, file := range cited[key] {
			n.file, sure, weight = file, sure || concerns[file].sure, weight+concerns[file].weight
		}
		least := aboutEnough
		switch {
		case !row.Kind.Teaches() || row.Replaced():
			continue
		case sure:
			least = 0
		case row.Kind == record.Discard, n.file == "" && len(x.Graph.Newest(key, graph.Cites, 1)) > 0:
			least = aboutWholly
		}
		if n.Score = weight + 2*n.own; row.Kind != record.Note && sure {
			n.Score++ // a reviewer's word on a file holds for whatever is done there
		}
		if n.own >= least {
			notes = append(notes, n)
		}
	}
	slices.SortFunc(notes, func(a, b note) int {
		return cmp.Or(min(trustOrder(a.Episode), 1)-min(trustOrder(b.Episode), 1), cmp.Compare(b.Score, a.Score), cmp.Compare(b.Key, a.Key))
	})
	return notes, nil
}

// attemptsAt lists the forge's records of runs and Places that set out to do what a task's first line says.
func attemptsAt(x *index.Index, task string, concerns map[string]concern) (attempts []Episode, err error) {
	line := firstLine(task)
	for file, c := range concerns { // a command that only names the same file was no attempt
		if c.named {
			line = strings.NewReplacer(file, " ", path.Base(file), " ").Replace(line)
		}
	}
	t := newTopic(line)
	if len(t.terms) == 0 {
		return nil, nil
	}
	found, err := x.SearchPart(graph.Episode, index.PartAttempt, fulltext.Query{Terms: t.terms, Model: code, Limit: candidateCount})
	share, seen := t.measure(found, x.Graph.Corpus[graph.Episode].Documents), map[string]bool{}
	for _, hit := range found.Hits {
		if len(attempts) == maxAttempts || share(hit.Held) < aboutWholly {
			continue
		}
		for _, row := range x.Graph.EpisodesAt(graph.Key(hit.Key)) {
			r, err := x.Record(row)
			if err != nil {
				return nil, err
			}
			// It must be mostly about the task, too, or each command that has one of its words would count.
			own := newTopic(r.Attempt()).terms
			shared := slices.DeleteFunc(slices.Clone(own), func(term string) bool { return !slices.Contains(t.terms, term) })
			if (len(shared) > 2 || 2*len(shared) > len(own)) && !row.Replaced() && !seen[r.Text] {
				seen[r.Text], attempts = true, append(attempts, Episode{Row: row, Score: share(hit.Held)})
			}
		}
	}
	return attempts, err
}

// topic is the words that say what a task is about. Those of its first line come first.
type topic struct {
	terms   []string
	leading int
}

func newTopic(task string) topic {
	var reader words.Reader
	terms := reader.Topic(strings.TrimSpace(task))
	terms = terms[:min(len(terms), fulltext.HeldTerms)]
	return topic{terms, min(len(reader.Topic(firstLine(task))), len(terms))}
}

// measure returns how much of the topic a hit holds, from 0 to 1, with rare words counting for more: its share
// of the first line or, if that is more, of the words that a text about a task of this length can be expected to have.
func (t topic) measure(found fulltext.Result, documents int) func(held uint64) float64 {
	const assumed = 100 // further documents, or among a few no word that any of them has would seem rare
	padding := math.Log(float64(documents+1+assumed) / float64(documents+1))
	rarest := math.Log(float64(documents+1+assumed) / 1.5)
	return func(held uint64) float64 {
		var line, ofLine, all float64
		for i, rarity := range found.Rarity {
			weight, has := min(rarity+padding, rarest), float64(held>>i&1)
			if all += has * weight; i < t.leading {
				line, ofLine = line+weight, ofLine+has*weight
			}
		}
		return min(max(ofLine/max(line, 1e-9), all/(rarest*max(5, 2*math.Sqrt(float64(len(t.terms)))))), 1)
	}
}
