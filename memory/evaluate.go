package memory

import (
	"context"
	"os"
	"regexp"
	"slices"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/memory/internal/graph"
	"github.com/bailey-forge/bailey/memory/internal/index"
	"github.com/bailey-forge/bailey/memory/internal/rank"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// A commit is a fair question if it changes this many of the files that were indexed, at most.
const maxAnswerFiles = 10

var botName = regexp.MustCompile(`(?i)\[bot\]|\bbot\b|dependabot|renovate`)

// EvalOptions says how to measure the ranking of files on a history.
type EvalOptions struct {
	GitDir      string
	Cut, Until  string // index up to Cut, and ask with the commits from there to Until
	Commits, At int    // how many to ask with, and how many files to take for each
	Subjects    bool   // ask with first lines only
}

// Evaluation is the mean share of a commit's files that a ranking found.
type Evaluation struct {
	Cut     object.ID `json:"cut"`
	Commits int       `json:"commits"`
	At      int       `json:"at"`
	Recall  float64   `json:"recall"`
	Text    float64   `json:"text_recall"` // of plain text search

	Briefs BriefEvaluation `json:"briefs"`
}

// Evaluate indexes any git repository up to a cut, in a temporary folder, and asks for the files and briefs of later commits by their messages.
func Evaluate(ctx context.Context, t EvalOptions) (e Evaluation, err error) {
	repo, err := refs.OpenForeign(ctx, t.GitDir)
	if err != nil {
		return e, err
	}
	defer repo.Close()
	if e.Cut, err = repo.Resolve(ctx, t.Cut); err != nil {
		return e, err
	}
	until, err := repo.Resolve(ctx, t.Until)
	if err != nil {
		return e, err
	}
	later, err := repo.History().Range(until, e.Cut)
	if err != nil {
		return e, err
	}
	dir, err := os.MkdirTemp("", "bailey-eval-")
	if err != nil {
		return e, err
	}
	defer os.RemoveAll(dir)
	x, err := index.Open(dir, repo)
	if err != nil {
		return e, err
	}
	defer x.Close()
	for err = x.PlanHistory(e.Cut); err == nil && x.Graph.Indexed(graph.Code) < x.Graph.Planned; {
		err = x.Step(ctx, graph.Code)
	}
	if err != nil {
		return e, err
	}
	asked, err := questions(ctx, x, later, t.Commits, t.Subjects)
	if err != nil {
		return e, err
	}
	if len(asked) == 0 {
		return e, fault.New(fault.Invalid, "no commit after the cut changes 1 to %d of its files", maxAnswerFiles).Hint("choose an earlier cut, such as HEAD~300")
	}
	e.At, e.Commits = t.At, len(asked)
	for _, q := range asked {
		ranked, err := rank.Files(x, q.text, e.At)
		if err != nil {
			return e, err
		}
		plain, err := rank.FilesByText(x, q.text, e.At)
		if err != nil {
			return e, err
		}
		e.Recall, e.Text = e.Recall+q.shareIn(ranked), e.Text+q.shareIn(plain)
	}
	e.Recall, e.Text = e.Recall/float64(e.Commits), e.Text/float64(e.Commits)
	e.Briefs, err = evaluateBriefs(ctx, x, e.Cut, asked)
	return e, err
}

// question is a commit's message, and those of the indexed files that the commit changes.
type question struct {
	subject, text string
	files         []string
}

// questions takes the first commits that are fair ones, up to limit.
func questions(ctx context.Context, x *index.Index, commits []object.ID, limit int, subjects bool) (list []question, err error) {
	for ; len(commits) > 0 && len(list) < limit; commits = commits[1:] {
		c, err := object.ReadCommit(x.Objects, commits[0])
		if err != nil {
			return nil, err
		}
		changes, err := index.Changes(ctx, x.Objects, c)
		if err != nil {
			return nil, err
		}
		q := question{subject: c.Subject(), text: c.Message}
		if subjects {
			q.text = q.subject
		}
		for _, f := range changes {
			if n, _ := x.Graph.Node(graph.File.Key(f.OldPath)); f.From.Exists() && !n.Object.IsZero() {
				q.files = append(q.files, f.OldPath)
			}
		}
		if len(q.files) > 0 && len(q.files) <= maxAnswerFiles && !botName.MatchString(c.Author.Name) {
			list = append(list, q)
		}
	}
	return list, nil
}

func (q question) shareIn(files []File) float64 {
	return float64(len(slices.DeleteFunc(files, func(f File) bool { return !slices.Contains(q.files, f.Path) }))) / float64(len(q.files))
}
