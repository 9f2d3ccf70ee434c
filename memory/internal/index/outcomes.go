package index

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/memory/internal/record"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs/diff"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs"
)

const (
	maxGistRunes  = 200
	maxNamedPaths = 5
	maxStepsRead  = 10
)

// outcomeID is the same whenever an event is indexed, which is how its episode is written exactly once.
func outcomeID(kind record.Kind, subject string, when time.Time) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %s %d", kind, subject, when.UnixNano()))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:12])
}

func placeOutcome(src diff.Source, op places.Operation) record.Record {
	p := op.Place
	r := record.Record{Kind: record.Discard, Time: p.Updated, Actor: op.Actor, Place: p.ID, Reason: p.Reason}
	ending := fmt.Sprintf("%s discarded it. Reason: %s", p.ClosedBy, cmp.Or(p.Reason, "none was given."))
	if p.State == places.Promoted {
		r.Kind, ending = record.Promotion, fmt.Sprintf("%s promoted it, as commit %s.", p.ClosedBy, p.Commit.Short())
		if op.Promotion != nil && op.Promotion.Unattended {
			ending = fmt.Sprintf("It was promoted unattended, as commit %s.", p.Commit.Short())
		}
	}
	if r.Kind == record.Discard && p.Reason != "" {
		r.Citations = citeChanges(src, p.Base, p.Head)
	}
	r.ID = outcomeID(r.Kind, p.ID, p.Updated)
	r.Text = fmt.Sprintf("%s tried \"%s\" in the Place %s%s. %s", p.Owner, p.Title, p.Name, describeChanges(src, p.Base, p.Head), ending)
	return r
}

func runOutcome(src object.Source, end runs.Record) record.Record {
	run := end.Run
	ending := "It " + string(run.State)
	if run.State == runs.Cancelled {
		ending = "It was cancelled"
	}
	if run.ExitCode != nil && *run.ExitCode != 0 {
		ending += fmt.Sprintf(" with exit status %d%s", *run.ExitCode, failedStep(src, end.ID))
	}
	if !run.Reason.IsZero() {
		ending += ": " + Gist(run.Reason.String())
	}
	changed := ""
	if !run.Commit.IsZero() {
		changed = describeChanges(src, run.Base, run.Commit)
	}
	run.Actor.Run = run.ID
	return record.Record{Kind: record.Run, ID: outcomeID(record.Run, run.ID, end.Time), Time: end.Time, Actor: run.Actor, Place: run.PlaceID,
		Text: fmt.Sprintf("%s ran `%s` in the Place %s%s. %s.", run.Actor.Name, commandGist(run), run.Place, changed, strings.TrimSuffix(ending, "."))}
}

// failedStep names a run's last step, if that failed.
func failedStep(src object.Source, tip object.ID) string {
	read := 0
	for r, err := range runs.Records(src, tip) {
		switch read++; {
		case err != nil || read > maxStepsRead || (r.Step != nil && r.Step.ExitCode == 0):
			return ""
		case r.Step != nil:
			return ", after its step " + r.Step.Name + " failed"
		}
	}
	return ""
}

// describeChanges names the first files that differ between two commits. An episode can do without them, so an error leaves them out.
func describeChanges(src object.Source, from, to object.ID) string {
	old, oldErr := object.TreeOf(src, from)
	tree, err := object.TreeOf(src, to)
	if err != nil || oldErr != nil {
		return ""
	}
	changes, _ := (&object.Differ{Source: src}).Changes(context.Background(), tree, old)
	if len(changes) == 0 {
		return ""
	}
	var paths []string
	for _, c := range changes[:min(len(changes), maxNamedPaths)] {
		paths = append(paths, Gist(c.Path))
	}
	if more := len(changes) - len(paths); more > 0 {
		paths = append(paths, fmt.Sprintf("and %d more", more))
	}
	return ", changing " + strings.Join(paths, ", ")
}

func commandGist(run runs.Run) string {
	return Gist(runs.WithoutEpisodes(strings.Join(run.Command, " ") + " " + run.Agent.Prompt))
}

// Gist is the start of a text, on one line.
func Gist(text string) string {
	runes := []rune(strings.Join(strings.Fields(text[:min(len(text), 8*maxGistRunes)]), " "))
	if len(runes) > maxGistRunes {
		runes = append(runes[:maxGistRunes-1], '…')
	}
	return string(runes)
}
