package runs

import (
	"iter"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs/internal/gateway"
	"github.com/bailey-forge/bailey/runs/internal/journal"
)

// RefPrefix and a run's ID name its chain.
const RefPrefix = journal.RefPrefix

// RecordVersion is the newest format of a run's records.
const RecordVersion = journal.RecordVersion

// What a chain stores.
type (
	// Record is one link of a chain: what happened, and the Run as it stands afterwards.
	Record = journal.Record
	// Run is a sandboxed command in a Place.
	Run = journal.Run
	// State is where a run is in its life.
	State = journal.State
	// Model is what a run may call through its gateway.
	Model = journal.Model
	// Tokens is what those calls have cost.
	Tokens = gateway.Tokens
	// Agent is the harness that a run has in place of a command.
	Agent = journal.Agent
	// Event is a message to a run.
	Event = journal.Event
	// StepKey is how a pass knows a step again.
	StepKey = journal.StepKey
)

// The states of a run.
const (
	Queued    = journal.Queued
	Running   = journal.Running
	Sleeping  = journal.Sleeping
	Succeeded = journal.Succeeded
	Failed    = journal.Failed
	Cancelled = journal.Cancelled
)

// The kinds of a run's first and last record.
const (
	KindStart = journal.KindStart
	KindEnd   = journal.KindEnd
)

// AnswerEvent is the name of the event that answers a run's question.
const AnswerEvent = journal.AnswerEvent

// StepCommand is the kind of a step that is no sleep, wait or write.
const StepCommand = journal.StepCommand

// ReadRecord reads one record. The tip of a run's ref gives the run as it stands.
func ReadRecord(src object.Source, id object.ID) (Record, error) { return journal.ReadRecord(src, id) }

// Records lists a chain from tip backwards, into the runs that it was forked from.
func Records(src object.Source, tip object.ID) iter.Seq2[Record, error] {
	return journal.Records(src, tip)
}

// Added returns the records that one update of a ledger entry adds, oldest first, or none if its ref is no run's.
func Added(src object.Source, u refs.Update) (added []Record, err error) {
	id, isRun := strings.CutPrefix(u.Ref, RefPrefix)
	if !isRun {
		return nil, nil
	}
	for r, err := range Records(src, u.New) {
		if err != nil {
			return nil, err
		}
		if r.ID == u.Old || r.Run.ID != id {
			break
		}
		added = append(added, r)
	}
	slices.Reverse(added)
	return added, nil
}

// WithoutEpisodes gives what may be repeated of a command line: nothing, if it could hold an episode's text.
func WithoutEpisodes(line string) string { return journal.WithoutEpisodes(line) }

// CheckFinished refuses updates that would rewrite the records of a run while it works from them.
func CheckFinished(at *refs.Snapshot, updates []refs.Update) error {
	var unfinished []string
	for _, u := range updates {
		if id, isRun := strings.CutPrefix(u.Ref, RefPrefix); isRun && !at.Get(journal.ActivePrefix+id).IsZero() {
			unfinished = append(unfinished, id)
		}
	}
	if unfinished == nil {
		return nil
	}
	return fault.New(fault.Conflict, "this would rewrite runs that have not finished: %s", strings.Join(unfinished, ", ")).
		Hint("wait for them, or end each with `run cancel {repo} ID`; `run retry` continues one afterwards")
}
