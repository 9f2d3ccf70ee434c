package memory

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/bailey-forge/bailey/memory/internal/fulltext"
	"github.com/bailey-forge/bailey/memory/internal/graph"
	"github.com/bailey-forge/bailey/memory/internal/index"
	"github.com/bailey-forge/bailey/memory/internal/rank"
	"github.com/bailey-forge/bailey/memory/internal/record"
	"github.com/bailey-forge/bailey/memory/internal/words"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

const (
	evalEpisodes   = 300
	runsPerEpisode = 10
	evalBudget     = 2000 // tokens, as `memory brief` has by default
)

var (
	evalCommands = []string{"cat %s", "git log --oneline -- %s", "grep -n TODO %s", "make test FILE=%s", "wc -l %s"}
	// Each topic is put into each sentence. The sentences' own words are those that any history has.
	foreignTopics    = []string{"Portuguese invoices", "payroll deductions", "Bluetooth thermostats", "wedding photographs", "airline luggage"}
	foreignSentences = []string{"Add support for %s", "Fix the error in %s", "Write tests and documentation for %s", "Show %s in the list by default"}
)

// BriefEvaluation says how much of what briefs hold is of help. An episode helps a commit if it cites a file that the commit changes.
type BriefEvaluation struct {
	Episodes int     `json:"episodes"` // that were made from earlier commits
	Length   float64 `json:"length"`   // the mean number of episodes in a brief
	Helpful  float64 `json:"helpful"`  // the mean share that help, in the briefs that have any episode
	Helped   float64 `json:"helped"`   // the share of all briefs in which one helps
	// Foreign counts the tasks about something that no episode mentions, and ForeignBriefed those that were given an episode.
	Foreign        int `json:"foreign"`
	ForeignBriefed int `json:"foreign_briefed"`
}

// briefTrial is an index that has been given episodes which exist nowhere else.
type briefTrial struct{ x *index.Index }

// evaluateBriefs writes episodes into the index, so it comes after any other measure.
func evaluateBriefs(ctx context.Context, x *index.Index, cut object.ID, later []question) (e BriefEvaluation, err error) {
	history, err := x.Objects.History().Range(cut)
	if err != nil {
		return e, err
	}
	slices.Reverse(history)
	earlier, err := questions(ctx, x, history, evalEpisodes, false)
	if err != nil {
		return e, err
	}
	slices.Reverse(earlier)
	t := briefTrial{x}
	if err := x.AddEpisodes(recordsFrom(earlier)); err != nil {
		return e, err
	}
	filled := 0
	for _, q := range later {
		held, err := t.brief(q.text)
		if err != nil {
			return e, err
		}
		helps := 0
		for _, episode := range held {
			if slices.ContainsFunc(episode.Citations, func(c Citation) bool { return slices.Contains(q.files, c.Path) }) {
				helps++
			}
		}
		filled += min(len(held), 1)
		e.Length += float64(len(held)) / float64(len(later))
		e.Helpful += float64(helps) / float64(max(len(held), 1))
		e.Helped += float64(min(helps, 1)) / float64(len(later))
	}
	e.Episodes, e.Helpful = len(earlier), e.Helpful/float64(max(filled, 1))
	e.Foreign, e.ForeignBriefed, err = t.askForeign()
	return e, err
}

// recordsFrom makes a promoted note of each commit. Of the runs between them, most name a file, and some were set an earlier commit's subject.
func recordsFrom(commits []question) (records []record.Record) {
	random := rand.New(rand.NewPCG(1, 2))
	add := func(r record.Record) {
		r.ID = fmt.Sprintf("%012d", len(records))
		records = append(records, r)
	}
	for _, c := range commits {
		r := record.Record{Kind: record.Note, Vouched: true, Actor: refs.Actor{Name: "admin"}, Text: c.text}
		for _, path := range c.files {
			r.Citations = append(r.Citations, record.Citation{Path: path})
		}
		add(r)
		for i := range runsPerEpisode {
			other := commits[random.IntN(len(commits))]
			command := fmt.Sprintf(evalCommands[i%len(evalCommands)], other.files[0])
			if i == 0 {
				command = index.Gist(other.subject)
			}
			add(record.Record{Kind: record.Run, Text: "agent ran `" + command + "` in the Place work-" + strconv.Itoa(len(records)) + ". It succeeded."})
		}
	}
	return records
}

// brief lists the episodes that the text of a task's brief would hold.
func (t briefTrial) brief(task string) ([]Episode, error) {
	files, err := rank.Files(t.x, task, briefFiles)
	if err != nil {
		return nil, err
	}
	chosen, err := rank.Brief(t.x, task, files)
	episodes := make([]Episode, len(chosen))
	for i, row := range chosen {
		r, err := t.x.Record(row.Row)
		if err != nil {
			return nil, err
		}
		episodes[i] = Episode{ID: r.ID, Text: r.Text, Author: r.Author(), Trust: row.Trust.String(), Status: Current}
		for _, c := range r.Citations {
			episodes[i].Citations = append(episodes[i].Citations, Citation{Path: c.Path})
		}
	}
	return fit(episodes, files, evalBudget).Episodes, err
}

func (t briefTrial) askForeign() (asked, briefed int, err error) {
	for _, topic := range foreignTopics {
		found, err := t.x.Search(graph.Episode, fulltext.Query{Terms: new(words.Reader).Keywords(topic), Limit: 1})
		if err != nil {
			return 0, 0, err
		}
		if len(found.Hits) > 0 {
			continue
		}
		for _, sentence := range foreignSentences {
			held, err := t.brief(fmt.Sprintf(sentence, topic))
			if err != nil {
				return 0, 0, err
			}
			asked, briefed = asked+1, briefed+min(len(held), 1)
		}
	}
	return asked, briefed, nil
}
