package result

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs/internal/journal"
	"github.com/bailey-forge/bailey/runs/internal/output"
)

const (
	maxSubject      = 72
	maxStepTrailers = 20
	maxListedPaths  = 50
)

// The trailers of a result's commits. There is a trailerStep for each step that had a part in the commit.
const (
	trailerRun   = "Bailey-Run"
	trailerActor = "Bailey-Actor"
	trailerStep  = "Bailey-Step"
)

// writer makes the commits that a run gives its Place.
type writer struct {
	Work
	signer   refs.Signer
	messages []string // of the commits so far, without the forge's trailers
}

// commit returns the tip of the result, which is the run's base if there is none.
func (w *writer) commit() (tip object.ID, err error) {
	base, excluded := w.Run.Base, []object.ID{w.Run.Base}
	if w.Head != base {
		for _, id := range w.At.Under(refs.Heads) {
			excluded = append(excluded, id)
		}
	}
	made, err := w.Objects.History().Range(w.Head, excluded...)
	if err != nil {
		return tip, err
	}
	removals := map[string]object.Node{}
	for _, path := range w.LeftOut {
		removals[path] = object.Node{}
	}
	stepsOf, lastSteps, err := w.attribute()
	if err != nil {
		return tip, err
	}
	shared, err := w.Objects.History().MergeBase(w.Head, base)
	if err != nil {
		return tip, err
	}
	signed, foreign := map[object.ID]object.ID{}, map[object.ID]bool{}
	for _, id := range made {
		c, err := object.ReadCommit(w.Objects, id)
		if err != nil {
			return tip, err
		}
		// Another history that the run has merged, as `git subtree` does, must keep its hashes.
		if foreign[id] = !shared.IsZero() && !slices.ContainsFunc(c.Parents, func(parent object.ID) bool { return !foreign[parent] }); foreign[id] {
			continue
		}
		for i, parent := range c.Parents {
			c.Parents[i] = cmp.Or(signed[parent], parent)
		}
		if len(c.Parents) == 0 { // the command began a history of its own
			c.Parents = []object.ID{base}
		}
		if c.Tree, err = w.Objects.EditTree(c.Tree, removals); err != nil {
			return tip, err
		}
		steps, inStep := stepsOf[id]
		if !inStep {
			steps = lastSteps
		}
		if signed[id], err = w.sign(c, steps); err != nil {
			return tip, err
		}
	}
	tip = cmp.Or(signed[w.Head], w.Head)
	if tree, err := object.TreeOf(w.Objects, tip); err != nil || tree == w.Files {
		return tip, err
	}
	return w.sign(object.Commit{Tree: w.Files, Parents: []object.ID{tip}, Message: w.subject()}, lastSteps)
}

// attribute names the steps whose changes went into each commit, and those that came after the last.
func (w *writer) attribute() (stepsOf map[object.ID][]string, rest []string, err error) {
	stepsOf, head := map[object.ID][]string{}, w.Run.Base
	for _, record := range w.Steps {
		step := record.Step
		if step.Kind == journal.StepCommand && (step.Changed || step.MovedHead) && !slices.Contains(rest, step.Name) && len(rest) < maxStepTrailers {
			rest = append(rest, step.Name)
		}
		if !step.MovedHead {
			continue
		}
		made, err := w.Objects.History().Range(record.Head, head, w.At.TrunkTip())
		if err != nil {
			return nil, nil, err
		}
		for _, id := range made {
			stepsOf[id] = rest
		}
		head, rest = record.Head, nil
	}
	return stepsOf, rest, nil
}

func (w *writer) subject() string {
	if prompt := w.Run.Agent.Prompt; prompt != "" {
		first, _, _ := strings.Cut(strings.TrimSpace(prompt), "\n")
		return output.Cut(strings.Join(strings.Fields(first), " "), maxSubject)
	}
	words := w.Run.Command
	if len(words) == 3 && words[1] == "-c" {
		words = words[2:]
	}
	return output.Cut("Run "+strings.Join(strings.Fields(journal.WithoutEpisodes(strings.Join(words, " "))), " "), maxSubject)
}

func (w *writer) sign(c object.Commit, steps []string) (object.ID, error) {
	trailers := []string{trailerRun + ": " + w.Run.ID, trailerActor + ": " + w.Run.Actor.Name}
	for _, name := range steps {
		trailers = append(trailers, trailerStep+": "+name)
	}
	message := withoutOwnTrailers(c.Message)
	w.messages, c.Message = append(w.messages, message), withTrailers(message, trailers)
	return w.Objects.PutCommit(w.signer, c)
}

// withoutOwnTrailers keeps a command from naming another run or actor over the forge's signature.
func withoutOwnTrailers(message string) string {
	var kept strings.Builder
	for line := range strings.Lines(message) {
		key, _, _ := strings.Cut(line, ":")
		if !slices.ContainsFunc([]string{trailerRun, trailerActor, trailerStep}, func(own string) bool { return strings.EqualFold(strings.TrimSpace(key), own) }) {
			kept.WriteString(line)
		}
	}
	return cmp.Or(strings.TrimSpace(kept.String()), "(no message)")
}

var endsInTrailers = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\n(\n[\w-]+: .*)+$`) })

// withTrailers joins a message's own trailers, since git reads only the last paragraph.
func withTrailers(message string, trailers []string) string {
	if !endsInTrailers().MatchString(message) {
		message += "\n"
	}
	return message + "\n" + strings.Join(trailers, "\n") + "\n"
}

// onto joins the run's tip to whatever the Place's head has become.
func (w *writer) onto(ctx context.Context, head, tip, target object.ID) (object.ID, error) {
	history := w.Objects.History()
	if fetched, err := history.Reaches(tip, head); head == w.Run.Base || err != nil {
		return tip, err
	} else if behind, err := history.Reaches(w.Run.Base, head); (fetched && !behind) || err != nil { // the command has taken in the move itself
		return tip, err
	}
	if kept, err := history.Reaches(tip, w.Run.Base); err != nil {
		return tip, err
	} else if !kept {
		return tip, fault.New(fault.Conflict, "the run rewrote the history of the Place %s, which moved meanwhile", w.Run.Place).
			Hint("start a new run on the Place as it is now; `run diff` prints this one's work as a patch")
	}
	forward, err := history.Reaches(head, w.Run.Base)
	if err != nil {
		return tip, err
	}
	ours, commit := head, object.Commit{Parents: []object.ID{head, tip}, Message: "Merge run " + w.Run.ID + " into " + w.Run.Place}
	if !forward {
		// The Place was rewritten. A merge would bring back what that dropped, so only the run's change goes on top.
		tree, err := object.TreeOf(w.Objects, head)
		if err != nil {
			return tip, err
		}
		if ours, err = w.Objects.PutCommit(w.signer, object.Commit{Tree: tree, Parents: []object.ID{w.Run.Base}, Message: "Stand in\n"}); err != nil {
			return tip, err
		}
		commit = object.Commit{Parents: []object.ID{head}, Message: strings.Join(w.messages, "\n\n")}
	}
	var conflicts []string
	if commit.Tree, conflicts, err = w.Objects.Merge(ctx, ours, tip, target); err != nil {
		return tip, err
	}
	if len(conflicts) > 0 {
		list := text.Line(strings.Join(conflicts[:min(len(conflicts), maxListedPaths)], ", "))
		if more := len(conflicts) - maxListedPaths; more > 0 {
			list += fmt.Sprintf(" and %d more", more)
		}
		return tip, fault.New(fault.Conflict, "the Place %s moved meanwhile, and the run's work conflicts with it in %s", w.Run.Place, list).
			Hint("`run diff` prints the work as a patch; apply it by hand, or start a new run")
	}
	return w.sign(commit, nil)
}
