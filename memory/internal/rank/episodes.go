package rank

import (
	"cmp"
	"slices"

	"github.com/bailey-forge/bailey/memory/internal/fulltext"
	"github.com/bailey-forge/bailey/memory/internal/graph"
	"github.com/bailey-forge/bailey/memory/internal/index"
	"github.com/bailey-forge/bailey/memory/internal/words"
)

const (
	candidateCount = 200 // the hits that are ranked further
	threadShare    = 0.6
	outcomeShare   = 0.7 // the forge's own episodes repeat names and paths, and so match more than they say
	// closeEnough is how well, at least, a more trusted episode must match to go before a less trusted one.
	closeEnough = 0.4
)

// nearShares is what an episode gets of the score of one so many turns before it. In a
// dialogue, the next turn is the reply, and two turns away is the same speaker.
var nearShares = map[int]float64{-2: 0.3, -1: 0.2, 1: 0.4, 2: 0.3}

// Episode is one that answers a question.
type Episode struct {
	graph.Row
	Score float64
	own   float64 // of its own words, against the best hit's
	held  uint64
}

// Episodes lists those that answer a question best.
func Episodes(x *index.Index, question string, limit int) ([]Episode, error) {
	q := fulltext.Query{Terms: new(words.Reader).Keywords(question), Model: prose, Limit: max(candidateCount, limit)}
	found, err := x.Search(graph.Episode, q)
	if len(found.Hits) == 0 {
		return nil, err
	}
	hits, best := scaled(x, found.Hits, found.Hits[0].Score), found.Hits[0].Score
	untrusted := func(e Episode) bool { return e.Trust != graph.TrustPromoted }
	if trusted := slices.DeleteFunc(slices.Clone(hits), untrusted); len(hits) == q.Limit && len(trusted) < limit {
		// However many episodes an agent writes, they cannot crowd out the reviewed ones.
		q.Limit, q.Filters = limit, []fulltext.Filter{only(graph.TrustPromoted)}
		more, err := x.Search(graph.Episode, q)
		if err != nil {
			return nil, err
		}
		hits = append(hits, slices.DeleteFunc(scaled(x, more.Hits, best), func(e Episode) bool {
			return slices.ContainsFunc(trusted, func(known Episode) bool { return known.Key == e.Key })
		})...)
	}
	return byTrust(inContext(x, hits, found.Rarity, limit), limit), nil
}

func only(trust graph.Trust) fulltext.Filter {
	return fulltext.Filter{Field: index.TagTrust, Match: func(tag string) bool { return tag == trust.String() }}
}

func scaled(x *index.Index, hits []fulltext.Hit, best float64) []Episode {
	keys, byKey := make([]graph.Key, len(hits)), make(map[graph.Key]fulltext.Hit, len(hits))
	for i, hit := range hits {
		keys[i], byKey[graph.Key(hit.Key)] = graph.Key(hit.Key), hit
	}
	var episodes []Episode
	for _, row := range x.Graph.EpisodesAt(keys...) {
		e := Episode{Row: row, own: byKey[row.Key].Score / best, held: byKey[row.Key].Held}
		if !row.Kind.InOwnWords() {
			e.own *= outcomeShare
		}
		episodes = append(episodes, e)
	}
	return episodes
}

// turn is a position in a thread. An episode in no thread is one of its own.
type turn struct {
	thread string
	number int
}

func turnOf(e Episode) turn { return turn{cmp.Or(e.Thread, e.ID), e.Turn} }

// inContext adds to each score those of the turns around it and of its thread. An answer often
// shares no word with the question, so the best of those turns join the hits.
func inContext(x *index.Index, hits []Episode, rarity []float64, limit int) []Episode {
	threads, near := threadScores(hits, rarity), map[turn]float64{}
	for _, e := range hits {
		for distance, share := range nearShares {
			if e.Thread != "" && e.Turn+distance > 0 {
				near[turn{e.Thread, e.Turn + distance}] += share * e.own
			}
		}
	}
	score := func(at turn) float64 { return near[at] + threadShare*threads[at.thread] }
	for i, e := range hits {
		hits[i].Score = e.own + score(turnOf(e))
		if e.Thread == "" {
			hits[i].Score = e.own * (1 + threadShare)
		}
		delete(near, turnOf(e))
	}
	type scored struct {
		turn
		score float64
	}
	neighbours := make([]scored, 0, len(near))
	for at := range near {
		neighbours = append(neighbours, scored{at, score(at)})
	}
	slices.SortFunc(neighbours, func(a, b scored) int {
		if a.score != b.score {
			return cmp.Compare(b.score, a.score)
		}
		return cmp.Or(cmp.Compare(a.thread, b.thread), a.number-b.number)
	})
	for _, at := range neighbours[:min(len(neighbours), 2*limit)] { // some lie past the end of their thread
		if row, ok := x.Graph.Turn(at.thread, at.number); ok {
			hits = append(hits, Episode{Row: row, Score: at.score})
		}
	}
	slices.SortFunc(hits, func(a, b Episode) int { return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(b.Key, a.Key)) })
	return hits
}

// threadScores treats each thread's hits as one text, and scales the scores to the best.
func threadScores(hits []Episode, rarity []float64) map[string]float64 {
	counts := map[string][]float64{}
	for _, e := range hits {
		thread := turnOf(e).thread
		if counts[thread] == nil {
			counts[thread] = make([]float64, len(rarity))
		}
		for i := range rarity {
			counts[thread][i] += float64(e.held >> i & 1)
		}
	}
	scores, best := map[string]float64{}, 1e-9
	for thread, ofTerm := range counts {
		for i, count := range ofTerm {
			scores[thread] += rarity[i] * count / (count + prose.Saturation)
		}
		best = max(best, scores[thread])
	}
	for thread := range scores {
		scores[thread] /= best
	}
	return scores
}

// trustOrder sorts the most trusted episodes first.
func trustOrder(e Episode) int {
	switch {
	case e.Trust == graph.TrustDiscarded:
		return 3
	case e.Replaced():
		return 2
	case e.Trust == graph.TrustProposed:
		return 1
	}
	return 0
}

// byTrust takes episodes in order of score, but lets a more trusted one go first if it matches nearly as well.
// The best match and the best promoted note are always kept, and what
// is superseded or discarded goes last.
func byTrust(ranked []Episode, limit int) (chosen []Episode) {
	if len(ranked) == 0 {
		return nil
	}
	best := ranked[0]
	for len(chosen) < limit && len(ranked) > 0 {
		next := 0
		for i, e := range ranked {
			if trustOrder(e) < trustOrder(ranked[next]) && e.own > 0 && e.own >= closeEnough*ranked[0].own {
				next = i
			}
		}
		chosen, ranked = append(chosen, ranked[next]), slices.Delete(ranked, next, next+1)
	}
	if limit > 1 && len(ranked) > 0 && ranked[0].Key == best.Key {
		chosen[limit-1] = best
	}
	reviewed := func(e Episode) bool { return trustOrder(e) == 0 && e.own > 0 && e.Kind.InOwnWords() }
	if i := slices.IndexFunc(ranked, reviewed); i >= 0 && limit > 1 && !slices.ContainsFunc(chosen, reviewed) {
		last := limit - 1
		if chosen[last].Key == best.Key {
			last--
		}
		chosen[last] = ranked[i]
	}
	slices.SortStableFunc(chosen, func(a, b Episode) int { return max(trustOrder(a), 1) - max(trustOrder(b), 1) })
	return chosen
}
