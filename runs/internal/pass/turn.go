package pass

import (
	"bytes"
	"context"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs/internal/harness"
	"github.com/bailey-forge/bailey/runs/internal/journal"
	"github.com/bailey-forge/bailey/runs/internal/output"
)

const (
	maxConversation = 64 << 20
	maxEntries      = 500 // in the transcript of one turn
	maxRefusals     = 4   // that a turn takes over from those before
)

func turnKey(number int) journal.StepKey {
	return journal.StepKey{Kind: journal.StepCommand, Name: "turn-" + strconv.Itoa(number), Occurrence: 1}
}

// recordTurn makes the files and the conversation durable together. It returns asleep if the turn asked for one.
func (a *agent) recordTurn(ctx context.Context, sent harness.Turn) (receipt harness.Receipt, err error) {
	a.chain.Lock()
	before, started, spent := a.lastTurn(), a.last.Time, a.gateway.Spent()
	turn := &journal.Turn{Number: before.Number + 1, Whole: sent.Whole, Tokens: spent.Minus(a.counted), Pause: a.pause}
	for _, m := range a.messages(0) {
		if slices.Contains(sent.Heard, m.Number) {
			turn.Heard = append(turn.Heard, m.Number)
		}
	}
	for _, refusal := range a.steered[max(len(a.steered)-maxRefusals, 0):] {
		if !harness.Heard(sent.Entries, refusal) {
			turn.Refusals = append(turn.Refusals, refusal)
		}
	}
	if a.began.After(started) {
		started = a.began.UTC()
	}
	a.chain.Unlock()
	if turn.Size = len(sent.Conversation); !turn.Whole {
		turn.Size += before.Size
	}
	if turn.Size > maxConversation {
		return receipt, failure{fault.New(fault.Limit, "the conversation hit the limit of %d MiB", maxConversation>>20).Hint("start a new run, without --continue")}
	}
	files, findings, err := a.files.captureStep(ctx)
	if err != nil {
		return receipt, err
	}
	defer files.objects.Close()
	if len(findings) > 0 {
		refusal := jailer.Refusal("The Jailer refused some of your changes, and they have been undone", findings)
		receipt.Refusal = a.announce(output.Cut(refusal.Error(), harness.MaxEntryText)).Text
		turn.Refusals = append(turn.Refusals, receipt.Refusal)
	}
	steered := turn.Refusals
	if turn.Final = sent.Final && len(turn.Refusals) == 0; sent.Final { // then they go as a prompt, which cannot come too late
		turn.Pause, receipt.Refusal, steered = nil, strings.Join(turn.Refusals, "\n\n"), nil
	}
	entries := maskEntries(sent.Entries, a.env.Jailer.Mask)
	if err := a.storeTurn(turn, files.objects, sent.Conversation, entries); err != nil {
		return receipt, err
	}
	r, err := a.files.recordStep(ctx, &journal.Step{StepKey: turnKey(turn.Number), Command: callsIn(entries), Started: started, Turn: turn}, files, nil)
	if err != nil {
		return receipt, err
	}
	a.chain.Lock()
	defer a.chain.Unlock()
	defer a.chain.Notify()
	receipt.Unheard, a.steered = a.messages(0), steered
	a.last, a.counted, a.pause, a.doing = r, spent, nil, turnKey(turn.Number+1)
	if a.finished = turn.Final && len(receipt.Unheard) == 0; a.finished {
		a.doing = journal.StepKey{}
	} else if err := a.roomFor(a.doing); err != nil {
		return receipt, err
	}
	if turn.Pause != nil { // even one that is over: only a new start puts its event ahead of the next call
		if err := a.asleepUnlessOver(turn.Pause); err != nil {
			return receipt, err
		}
		return receipt, asleep{until: time.Now().UTC()}
	}
	return receipt, nil
}

func (a *agent) storeTurn(t *journal.Turn, objects *refs.Quarantine, conversation []byte, entries []harness.Entry) (err error) {
	if t.Transcript, err = journal.PutTranscript(objects, entries); err != nil {
		return err
	}
	masked := harness.MaskConversation(conversation, a.env.Jailer.Mask)
	t.Conversation, err = journal.PutBlob(objects, io.NewSectionReader(bytes.NewReader(masked), 0, int64(len(masked))))
	return err
}

func maskEntries(sent []harness.Entry, mask func(string) string) (entries []harness.Entry) {
	if len(sent) > maxEntries {
		kept := sent[len(sent)-maxEntries+1:]
		entries = []harness.Entry{{Kind: harness.Assistant, Text: "[The first " + strconv.Itoa(len(sent)-len(kept)) + " entries of this turn are left out.]"}}
		sent = kept
	}
	for _, e := range sent {
		entries = append(entries, e.Masked(mask))
	}
	return entries
}

// callsIn stands in for a step's command.
func callsIn(entries []harness.Entry) (words []string) {
	const most = 6
	for _, e := range entries {
		if e.Kind == harness.Call && len(words) < most {
			words = append(words, e.Tool, output.Cut(e.Text, journal.MaxName))
		}
	}
	return words
}

// conversation is the session file as the last of these turns left it.
func (a *agent) conversation(turns []journal.Record) ([]byte, error) {
	first := 0
	for i, r := range turns {
		if r.Step.Turn.Whole {
			first = i
		}
	}
	var file bytes.Buffer
	for _, r := range turns[first:] {
		if err := journal.CopyBlob(&file, a.env.Git, r.Step.Turn.Conversation); err != nil {
			return nil, err
		}
	}
	return file.Bytes(), nil
}

// earlierTurns finds the latest conversation that the run's harness has had in its Place, and the last record of that run.
func (a *agent) earlierTurns() (turns []journal.Record, last journal.Record, err error) {
	place, err := a.env.Places.Find(a.run.PlaceID)
	if err != nil {
		return nil, last, err
	}
	searched, oldest := 0, journal.RefPrefix+a.env.Oldest(place)
	for name, tip := range a.env.Git.Snapshot().Under(journal.RefPrefix) {
		if name <= journal.RefPrefix+a.run.ID { // the newest come first
			continue
		}
		last, err = journal.ReadRecord(a.env.Git, tip)
		if a.env.Git.NoteDamage(name, err) != nil {
			continue
		}
		if searched++; err != nil || searched > journal.MaxSearched || name > oldest {
			return nil, last, err
		}
		if last.Run.PlaceID == a.run.PlaceID && last.Run.Agent.Harness == a.run.Agent.Harness {
			replay, err := journal.ReadReplay(a.env.Git, tip, 0)
			if err != nil {
				return nil, last, err
			}
			if turns = journal.Turns(replay.Steps); len(turns) > 0 {
				return turns, last, nil
			}
		}
	}
	return nil, last, nil
}

// undelivered reports whether a run has changed files that never reached its Place.
func (a *agent) undelivered(last journal.Record) bool {
	if run := last.Run; run.State == journal.Succeeded {
		if run.Reason.IsZero() { // or else its push was held
			return false
		}
		push, _ := a.env.Jailer.Pushes.Get(run.Push) // one that is forgotten was not promoted
		return push.Verdict != jailer.Promoted
	}
	return last.Files != a.treeOf(last.Run.Base)
}
