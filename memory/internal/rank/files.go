// Package rank orders episodes, files and search results. It needs no model: only words, threads and history.
package rank

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/memory/internal/fulltext"
	"github.com/bailey-forge/bailey/memory/internal/graph"
	"github.com/bailey-forge/bailey/memory/internal/index"
	"github.com/bailey-forge/bailey/memory/internal/words"
)

var (
	prose = fulltext.Model{Saturation: 1.2, Length: 0.5}
	code  = fulltext.Model{Saturation: 1.2, Length: 0.75}
)

const (
	bestCommits  = 100
	bestFiles    = 100
	bestCiting   = 10
	lastChanges  = 30 // of the likeliest file, in which its companions are looked for
	namedCommits = 3
	subjectBoost = 2
	// maxCitingHolders is the number of episodes past which a word says too little to be worth reading them.
	maxCitingHolders = 1000
)

// What each kind of evidence for a file counts for, against 1 for its text.
const (
	pathShare      = 0.7
	historyShare   = 1.5
	companionShare = 0.3
)

// File is a file that a task probably concerns.
type File struct {
	Path    string
	Score   float64
	Commits []string // the best of those that led to it
}

// taskQuery counts the terms of a task's first line for more, since that says what the rest explains.
func taskQuery(task string, terms []string, model fulltext.Model, limit int) fulltext.Query {
	q, leading := fulltext.Query{Terms: terms, Model: model, Limit: limit}, new(words.Reader).Count(firstLine(task))
	for _, term := range terms {
		q.Weights = append(q.Weights, 1+(subjectBoost-1)*float64(min(leading[term], 1)))
	}
	return q
}

func firstLine(task string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(task), "\n")
	return line
}

// FilesByText ranks the trunk's files by their own words alone.
func FilesByText(x *index.Index, task string, limit int) ([]File, error) {
	found, err := x.Search(graph.File, taskQuery(task, new(words.Reader).Keywords(task), code, limit))
	return scoresOf(found).files(x, limit, nil), err
}

// Files adds up the evidence for each file: its text, its path, the commits and episodes that read
// like the task, and how often it has changed together with the likeliest file.
func Files(x *index.Index, task string, limit int) ([]File, error) {
	q := taskQuery(task, new(words.Reader).Keywords(task), code, max(limit, bestFiles))
	if len(q.Terms) == 0 {
		return nil, nil
	}
	byText, err := x.Search(graph.File, q)
	if err != nil {
		return nil, err
	}
	byPath, err := x.SearchPart(graph.File, index.PartPath, q)
	if err != nil {
		return nil, err
	}
	history, err := votesOfHistory(x, task)
	if err != nil {
		return nil, err
	}
	total := scores{}
	for key, score := range scoresOf(byText).scaled() {
		total[key] += score
	}
	for key, score := range scoresOf(byPath) { // not scaled to the best, which may have matched only the name of a large folder
		total[key] += pathShare * score / (subjectBoost * fulltext.Rarity(0, x.Graph.Corpus[graph.File].Documents))
	}
	for key, score := range history.votes.scaled() {
		total[key] += historyShare * math.Cbrt(score)
	}
	if len(total) == 0 {
		return nil, nil
	}
	companions := newBallot(x)
	for _, change := range x.Graph.Newest(total.ranked()[0], -graph.Changed, lastChanges) {
		companions.vote(change.Other, graph.Changed, 1)
	}
	for key, score := range companions.votes.scaled() {
		if total[key] > 0 {
			total[key] += companionShare * math.Cbrt(score)
		}
	}
	return total.files(x, limit, history.commits), nil
}

// votesOfHistory lets the commits and the promoted episodes that read like a task vote for their files.
// Votes are cubes, so that one close match outweighs many loose ones.
func votesOfHistory(x *index.Index, task string) (*ballot, error) {
	var reader words.Reader
	terms := reader.Topic(task) // in a short history, even "add" is a rare word
	if len(terms) == 0 {
		terms = reader.Keywords(task)
	}
	q := taskQuery(task, terms, prose, bestCommits)
	commits, err := x.Search(graph.Commit, q)
	if err != nil {
		return nil, err
	}
	q.Limit, q.MaxHolders = bestCiting, maxCitingHolders
	episodes, err := x.SearchPart(graph.Episode, index.PartCiting, q)
	b := newBallot(x)
	for _, hit := range commits.Hits {
		b.vote(graph.Key(hit.Key), graph.Changed, cube(hit.Score/commits.Hits[0].Score))
	}
	for _, hit := range episodes.Hits {
		b.vote(graph.Key(hit.Key), graph.Cites, cube(hit.Score/episodes.Hits[0].Score))
	}
	return b, err
}

// ballot counts votes for files, under their present names.
type ballot struct {
	x       *index.Index
	votes   scores
	commits map[graph.Key][]graph.Key // the first that voted for each file
	present map[graph.Key]graph.Key   // zero for a file that is gone
}

func newBallot(x *index.Index) *ballot {
	return &ballot{x, scores{}, map[graph.Key][]graph.Key{}, map[graph.Key]graph.Key{}}
}

// vote gives a weight to the files that a commit or an episode is linked to: the more they are, the less to each.
func (b *ballot) vote(voter graph.Key, link graph.Relation, weight float64) {
	edges := b.x.Graph.Newest(voter, link, index.MaxChanged)
	for _, e := range edges {
		file, known := b.present[e.Other]
		if !known {
			n, _ := b.x.Graph.CurrentFile(e.Other)
			file, b.present[e.Other] = n.Key, n.Key
		}
		if file == 0 {
			continue
		}
		b.votes[file] += weight / math.Sqrt(float64(len(edges)))
		if named := b.commits[file]; voter.Kind() == graph.Commit && len(named) < namedCommits && !slices.Contains(named, voter) {
			b.commits[file] = append(named, voter)
		}
	}
}

// scores holds a number for each of some files.
type scores map[graph.Key]float64

func scoresOf(found fulltext.Result) scores {
	s := scores{}
	for _, hit := range found.Hits {
		s[graph.Key(hit.Key)] = hit.Score
	}
	return s
}

func (s scores) best() (best float64) {
	for _, score := range s {
		best = max(best, score)
	}
	return best
}

// scaled divides each score by the best.
func (s scores) scaled() scores {
	shares, best := scores{}, s.best()
	for key, score := range s {
		shares[key] = score / best
	}
	return shares
}

func (s scores) ranked() []graph.Key {
	return slices.SortedFunc(maps.Keys(s), func(a, b graph.Key) int { return cmp.Or(cmp.Compare(s[b], s[a]), cmp.Compare(b, a)) })
}

// files lists the best, each with its commits.
func (s scores) files(x *index.Index, limit int, commits map[graph.Key][]graph.Key) (files []File) {
	for _, key := range s.ranked()[:min(len(s), limit)] {
		n, _ := x.Graph.Node(key)
		f := File{Path: n.Name, Score: s[key]}
		for _, commit := range commits[key] {
			n, _ := x.Graph.Node(commit)
			f.Commits = append(f.Commits, n.Name)
		}
		files = append(files, f)
	}
	return files
}

// cube makes a share of the best score count for much less than the best.
func cube(share float64) float64 { return share * share * share }
