package rank

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/bailey-forge/bailey/memory/internal/fulltext"
	"github.com/bailey-forge/bailey/memory/internal/graph"
	"github.com/bailey-forge/bailey/memory/internal/index"
	"github.com/bailey-forge/bailey/memory/internal/record"
	"github.com/bailey-forge/bailey/memory/internal/words"
)

const (
	likelyFiles = 6
	// All episodes of a likely file count if it has these shares of the best one's score, and of the best match.
	leastScore, leastMatch = 0.6, 0.5
)

// A file's match is the score of a topic in its text. It is 1 for a word that only this file holds, once.
const (
	matchPerUnknown = 0.75 // times the square of their number, since real tasks often have one unknown word, and seldom two
	matchAmongFew   = 0.4  // for any number of them, if the trunk has few words
	matchOfRareName = 1.5
)

// Below these sizes even everyday words are missing, so it says little that a word is.
const (
	leastVocabulary = 10_000 // words of the trunk, with repeats
	leastNotes      = 100    // that are promoted
)

// concern is a file that a task is likely to change.
type concern struct {
	weight float64
	sure   bool // its episodes count, whatever their words
	named  bool
}

// concernsOf gives the files that a task names, and the likeliest others.
func concernsOf(x *index.Index, task string, files []File) (map[string]concern, error) {
	concerns := map[string]concern{}
	for _, name := range words.FileNames(task) {
		if n, ok := x.Graph.Node(graph.File.Key(name)); ok && (!n.Object.IsZero() || len(x.Graph.Newest(n.Key, -graph.Cites, 1)) > 0) {
			concerns[name] = concern{1, true, true}
		} else if i := slices.IndexFunc(files, func(f File) bool { return strings.HasSuffix(f.Path, "/"+name) }); i >= 0 {
			concerns[files[i].Path] = concern{1, true, true}
		}
	}
	t, named := newTopic(task), len(concerns) > 0
	if files = files[:min(len(files), likelyFiles)]; len(t.terms) == 0 || len(files) == 0 {
		return concerns, nil
	}
	matches, held, err := matchesOf(x, t.terms, files)
	if err != nil {
		return nil, err
	}
	least, err := matchNeeded(x, task, t, held, files[0])
	if err != nil || matches.best() < least {
		return concerns, err
	}
	for i, f := range files {
		share := f.Score / files[0].Score
		c := concern{weight: cube(share), sure: i == 0 || share >= leastScore && matches[graph.File.Key(f.Path)] >= leastMatch*matches.best()}
		if named {
			c = concern{weight: c.weight / 2}
		}
		if !concerns[f.Path].named {
			concerns[f.Path] = c
		}
	}
	return concerns, nil
}

// matchesOf gives the match of each file, and a bit for each term that any of them holds.
func matchesOf(x *index.Index, terms []string, files []File) (matches scores, held uint64, err error) {
	var paths []string
	for _, f := range files {
		paths = append(paths, f.Path)
	}
	found, err := x.Search(graph.File, fulltext.Query{Terms: terms, Model: code, Filters: []fulltext.Filter{index.AtPaths(paths)}, Limit: candidateCount})
	matches = scores{}
	for _, hit := range found.Hits {
		matches[graph.Key(hit.Key)] = hit.Score / fulltext.Rarity(1, x.Graph.Corpus[graph.File].Documents)
		held |= hit.Held
	}
	return matches, held, err
}

// matchNeeded is how well a likely file must match a task, or else the task is about something that the repository
// does not have. Any task finds files by its everyday words, but its subject is then among the words that are unknown.
func matchNeeded(x *index.Index, task string, t topic, held uint64, likeliest File) (float64, error) {
	unknown, err := countUnknown(x, task, t, held)
	if err != nil || unknown == 0 {
		return 0, err
	}
	if x.Graph.Corpus[graph.File].Terms < leastVocabulary {
		return matchAmongFew, nil
	}
	// New work on a file brings new words, so it is enough to have the file's name, unless that is an everyday word.
	name := new(words.Reader).Topic(strings.TrimSuffix(path.Base(likeliest.Path), path.Ext(likeliest.Path)))
	if len(name) > 0 && !slices.ContainsFunc(name, func(part string) bool { return !slices.Contains(t.terms[:t.leading], part) }) {
		if matches, _, err := matchesOf(x, name, []File{likeliest}); err != nil || matches.best() >= matchOfRareName {
			return 0, err
		}
	}
	return matchPerUnknown * float64(unknown*unknown), nil
}

// countUnknown counts the words of a task's first line that are not among those held, nor in any episode that leads to a file.
// A subject is often a phrase, of which a file has one word by chance. So a word beside those counts too, if no episode has it.
func countUnknown(x *index.Index, task string, t topic, held uint64) (count int, err error) {
	found, err := x.SearchPart(graph.Episode, index.PartCiting, fulltext.Query{Terms: t.terms, MaxHolders: 1, Limit: 1})
	if err != nil {
		return 0, err
	}
	var line []int // positions in the topic, without numbers and whole identifiers, since many tasks have new ones
	for token := range new(words.Reader).Tokens(firstLine(task)) {
		i := slices.Index(t.terms, token.Term)
		if i >= 0 && !slices.Contains(line, i) && !token.Compound && !strings.ContainsFunc(token.Term, unicode.IsDigit) {
			line = append(line, i)
		}
	}
	unmentioned := func(i int) bool {
		return found.Rarity[i] == fulltext.Rarity(0, x.Graph.Corpus[graph.Episode].Documents)
	}
	unknown := func(i int) bool { return unmentioned(i) && held>>i&1 == 0 }
	manyNotes := len(x.Graph.Select(graph.Selection{Kind: record.Note, Trust: graph.TrustPromoted, Limit: leastNotes})) == leastNotes
	for at, i := range line {
		if unknown(i) || manyNotes && unmentioned(i) && slices.ContainsFunc(line[max(at-1, 0):min(at+2, len(line))], unknown) {
			count++
		}
	}
	return count, nil
}
