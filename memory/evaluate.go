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
}

// Evaluate indexes any git repository up to a cut, in a temporary folder, and asks for the files of later commits by their messages.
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
	for e.At = t.At; err == nil && len(later) > 0 && e.Commits < t.Commits; later = later[1:] {
		err = e.ask(ctx, x, later[0], t.Subjects)
	}
	if err == nil && e.Commits == 0 {
		err = fault.New(fault.Invalid, "no commit after the cut changes 1 to %d of its files", maxAnswerFiles).Hint("choose an earlier cut, such as HEAD~300")
	}
	e.Recall, e.Text = e.Recall/float64(max(e.Commits, 1)), e.Text/float64(max(e.Commits, 1))
	return e, err
}

func (e *Evaluation) ask(ctx context.Context, x *index.Index, id object.ID, subject bool) error {
	c, err := object.ReadCommit(x.Objects, id)
	if err != nil || botName.MatchString(c.Author.Name) {
		return err
	}
	changes, err := index.Changes(ctx, x.Objects, c)
	var answer []string
	for _, f := range changes {
		if n, _ := x.Graph.Node(graph.File.Key(f.OldPath)); f.From.Exists() && !n.Object.IsZero() {
			answer = append(answer, f.OldPath)
		}
	}
	if len(answer) == 0 || len(answer) > maxAnswerFiles {
		return err
	}
	if subject {
		c.Message = c.Subject()
	}
	share := func(files []File) float64 {
		return float64(len(slices.DeleteFunc(files, func(f File) bool { return !slices.Contains(answer, f.Path) }))) / float64(len(answer))
	}
	ranked, err := rank.Files(x, c.Message, e.At)
	if err != nil {
		return err
	}
	plain, err := rank.FilesByText(x, c.Message, e.At)
	e.Commits, e.Recall, e.Text = e.Commits+1, e.Recall+share(ranked), e.Text+share(plain)
	return err
}
