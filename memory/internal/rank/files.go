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
	bestCommits  = 20
	bestFiles    = 100
	bestCiting   = 10
	fusionK      = 10 // the k of reciprocal rank fusion
	namedCommits = 3
	subjectBoost = 2
	bestPaths    = 10
	pathShare    = 0.25 // of what the other rankings count for
	// maxCitingHolders is the number of episodes past which a word says too little to be worth reading them.
	maxCitingHolders = 1000
)

// File is a file that a task probably concerns.
type File struct {
	Path    string
	Score   float64
	Commits []string // the best of those that led to it
}

// taskQuery counts the first line of a task for more, since that says what the rest explains.
func taskQuery(task string, model fulltext.Model, limit int) fulltext.Query {
	var reader words.Reader
	q, leading := fulltext.Query{Terms: reader.Keywords(task), Model: model, Limit: limit}, reader.Count(firstLine(task))
	for _, term := range q.Terms {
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
	found, err := x.Search(graph.File, taskQuery(task, code, limit))
	return filesOf(x, found), err
}

func filesOf(x *index.Index, found fulltext.Result) []File {
	files := make([]File, len(found.Hits))
	for i, hit := range found.Hits {
		n, _ := x.Graph.Node(graph.Key(hit.Key))
		files[i] = File{Path: n.Name, Score: hit.Score}
	}
	return files
}

// Files fuses rankings: by the files' text, by their paths, by the commits that read like the task, and by the episodes that do.
func Files(x *index.Index, task string, limit int) ([]File, error) {
	byText, err := FilesByText(x, task, max(limit, bestFiles))
	trusted := taskQuery(task, prose, bestCiting)
	if err != nil || len(trusted.Terms) == 0 {
		return nil, err
	}
	commits, err := x.Search(graph.Commit, taskQuery(task, prose, bestCommits))
	if err != nil {
		return nil, err
	}
	byPath, err := filesByPath(x, task)
	if err != nil {
		return nil, err
	}
	trusted.MaxHolders = maxCitingHolders
	episodes, err := x.SearchPart(graph.Episode, index.PartCiting, trusted)
	fused := fileScores{}
	for _, ranking := range byPath {
		for i, f := range ranking {
			fused.add(f.Path, pathShare/float64(fusionK+i+1))
		}
	}
	for _, ranking := range [][]File{byText, linkedFiles(x, commits.Hits, graph.Changed), linkedFiles(x, episodes.Hits, graph.Cites)} {
		for i, f := range ranking {
			fused.add(f.Path, 1/float64(fusionK+i+1), f.Commits...)
		}
	}
	files := fused.ranked()
	return files[:min(len(files), limit)], err
}

// filesByPath gives two rankings: the files whose whole name the first line has, and those whose path has one of its rare words.
// A word of many paths, such as a folder's name, is not enough, since it would pick a few of those by their length.
func filesByPath(x *index.Index, task string) ([][]File, error) {
	t := newTopic(task)
	q := fulltext.Query{Terms: new(words.Reader).Keywords(firstLine(task)), Model: code, Limit: bestPaths}
	all, err := x.SearchPart(graph.File, index.PartPath, q)
	if err != nil {
		return nil, err
	}
	q.Terms, q.MaxHolders = t.terms[:t.leading], bestPaths
	rare, err := x.SearchPart(graph.File, index.PartPath, q)
	return [][]File{slices.DeleteFunc(filesOf(x, all), func(f File) bool { return !t.spellsName(f.Path) }), filesOf(x, rare)}, err
}

// linkedFiles gives each hit's score to the files that it is linked to, under their present names.
func linkedFiles(x *index.Index, hits []fulltext.Hit, link graph.Relation) []File {
	votes := fileScores{}
	for _, hit := range hits {
		var commits []string
		if n, isCommit := x.Graph.Node(graph.Key(hit.Key)); isCommit {
			commits = []string{n.Name}
		}
		edges := x.Graph.Newest(graph.Key(hit.Key), link, index.MaxChanged)
		for _, e := range edges {
			if file, ok := x.Graph.CurrentFile(e.Other); ok {
				votes.add(file.Name, hit.Score*hit.Score/math.Sqrt(float64(len(edges))), commits...)
			}
		}
	}
	return votes.ranked()
}

type fileScores map[string]File

func (t fileScores) add(path string, score float64, commits ...string) {
	f := t[path]
	commits = slices.Compact(append(f.Commits, commits...))
	t[path] = File{path, f.Score + score, commits[:min(len(commits), namedCommits)]}
}

func (t fileScores) ranked() []File {
	return slices.SortedFunc(maps.Values(t), func(a, b File) int { return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.Path, b.Path)) })
}
