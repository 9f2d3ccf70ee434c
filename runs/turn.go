package runs

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs/gateway"
	"github.com/bailey-forge/bailey/runs/harness"
)

const (
	maxConversation   = 64 << 20
	maxEntries        = 500      // in the transcript of one turn
	maxEntryText      = 16 << 10 // the conversation has the rest
	transcriptVersion = 1
)

// Turn is what a step holds beside its files, if it is one reply of a harness's model with its tool calls.
type Turn struct {
	Number int `json:"number"` // from 1
	// Conversation is a blob of the lines that it added to the harness's session file, or with Whole of all its lines.
	Conversation object.ID      `json:"conversation,omitzero"`
	Whole        bool           `json:"whole,omitempty"`
	Size         int            `json:"size"` // of that file
	Transcript   object.ID      `json:"transcript"`
	Tokens       gateway.Tokens `json:"tokens"`
	Heard        []int          `json:"heard,omitempty"` // the numbers of events
	Pause        *Pause         `json:"pause,omitempty"`
	Final        bool           `json:"final,omitempty"`
}

// Pause is a sleep or wait that follows a turn. A zero Until is no limit.
type Pause struct {
	Until time.Time `json:"until,omitzero"`
	Event string    `json:"event,omitempty"`
}

// storedTranscript is the blob of a turn's entries.
type storedTranscript struct {
	Version int             `json:"version"`
	Entries []harness.Entry `json:"entries"`
}

func turnKey(number int) StepKey {
	return StepKey{Kind: StepCommand, Name: "turn-" + strconv.Itoa(number), Occurrence: 1}
}

func turnsOf(steps []Record) []Record {
	return slices.DeleteFunc(slices.Clone(steps), func(r Record) bool { return r.Step.Turn == nil })
}

// recordTurn makes the files and the conversation durable together. It returns a nap if the turn asked for one.
func (p *pass) recordTurn(ctx context.Context, sent harness.Turn) (receipt harness.Receipt, err error) {
	p.a.mu.Lock()
	before, started, spent := p.agent.turn(), p.agent.last.Time, p.gateway.Spent()
	turn := &Turn{Number: before.Number + 1, Whole: sent.Whole, Tokens: spent.Minus(p.agent.counted), Pause: p.agent.pause}
	for _, m := range p.messages(0) {
		if slices.Contains(sent.Heard, m.Number) {
			turn.Heard = append(turn.Heard, m.Number)
		}
	}
	if p.began.After(started) {
		started = p.began.UTC()
	}
	p.a.mu.Unlock()
	if turn.Size = len(sent.Conversation); !turn.Whole {
		turn.Size += before.Size
	}
	if turn.Size > maxConversation {
		return receipt, failure{fault.New(fault.Limit, "the conversation hit the limit of %d MiB", maxConversation>>20).Hint("start a new run, without --continue")}
	}
	files, findings, err := p.captureStep(ctx)
	if err != nil {
		return receipt, err
	}
	defer files.objects.Close()
	if len(findings) > 0 {
		receipt.Refusal = jailer.Refusal("The Jailer refused some of your changes, and they have been undone", findings).Error()
	}
	if turn.Final = sent.Final && len(findings) == 0; sent.Final {
		turn.Pause = nil
	}
	entries := maskEntries(sent.Entries)
	if err := turn.store(files.objects, sent.Conversation, entries); err != nil {
		return receipt, err
	}
	r, err := p.recordStep(ctx, &Step{StepKey: turnKey(turn.Number), Command: callsIn(entries), Started: started, Turn: turn}, files, nil)
	if err != nil {
		return receipt, err
	}
	p.a.mu.Lock()
	defer p.a.mu.Unlock()
	defer p.a.notify()
	receipt.Unheard = p.messages(0)
	p.agent.last, p.agent.counted, p.agent.pause, p.doing = r, spent, nil, turnKey(turn.Number+1)
	if p.agent.finished = turn.Final && len(receipt.Unheard) == 0; p.agent.finished {
		p.doing = StepKey{}
	}
	if turn.Pause != nil { // even one that is over: only a new start puts its event ahead of the next call
		return receipt, cmp.Or(p.napAfter(turn.Pause), error(nap{until: time.Now().UTC()}))
	}
	return receipt, nil
}

func (t *Turn) store(objects *refs.Quarantine, conversation []byte, entries []harness.Entry) error {
	transcript, err := json.Marshal(storedTranscript{transcriptVersion, entries})
	if err != nil {
		return err
	}
	t.Transcript = objects.Put(object.KindBlob, transcript)
	masked := harness.MaskConversation(conversation, jailer.Mask)
	t.Conversation, err = putBlob(objects, io.NewSectionReader(bytes.NewReader(masked), 0, int64(len(masked))))
	return err
}

func maskEntries(sent []harness.Entry) (entries []harness.Entry) {
	word := func(s string) string { return cut(jailer.Mask(s), maxName) }
	for _, e := range sent[max(len(sent)-maxEntries, 0):] {
		text := string(harness.MaskConversation([]byte(jailer.Mask(e.Text)), jailer.Mask)) // a tool's arguments are JSON
		entries = append(entries, harness.Entry{Kind: harness.EntryKind(word(string(e.Kind))), Tool: word(e.Tool), ID: word(e.ID), Text: cut(text, maxEntryText)})
	}
	return entries
}

// callsIn stands in for a step's command.
func callsIn(entries []harness.Entry) (words []string) {
	const most = 6
	for _, e := range entries {
		if e.Kind == harness.Call && len(words) < most {
			words = append(words, e.Tool, cut(e.Text, maxName))
		}
	}
	return words
}

// conversation is the session file as the last of these turns left it.
func (b *Book) conversation(turns []Record) ([]byte, error) {
	first := 0
	for i, r := range turns {
		if r.Step.Turn.Whole {
			first = i
		}
	}
	var file bytes.Buffer
	for _, r := range turns[first:] {
		if err := b.Output(&Step{Stdout: r.Step.Turn.Conversation}, &file, nil); err != nil {
			return nil, err
		}
	}
	return file.Bytes(), nil
}

// earlierTurns finds the latest conversation that a run's harness has had in its Place.
func (b *Book) earlierTurns(run Run) ([]Record, error) {
	place, err := b.repo.Places.Find(run.PlaceID)
	if err != nil {
		return nil, err
	}
	searched := 0
	for name, tip := range b.repo.Git.Snapshot().Under(RefPrefix) {
		if name <= RefPrefix+run.ID { // the newest come first
			continue
		}
		last, err := ReadRecord(b.repo.Git, tip)
		// A run is a moment older than a Place that it makes.
		if searched++; err != nil || searched > maxSearched || last.Run.Created.Before(place.Created.Add(-time.Minute)) {
			return nil, err
		}
		if last.Run.PlaceID == run.PlaceID && last.Run.Agent.Harness == run.Agent.Harness {
			if turns, err := b.Turns(View{Record: last}); len(turns) > 0 || err != nil {
				return turns, err
			}
		}
	}
	return nil, nil
}

// Turns lists the steps of a run that are turns, oldest first.
func (b *Book) Turns(v View) ([]Record, error) {
	steps, err := b.Steps(v, 0)
	return turnsOf(steps), err
}

// Transcript is what was said and done in a turn, masked.
func (b *Book) Transcript(turn *Turn) ([]harness.Entry, error) {
	var stored storedTranscript
	data, err := object.ReadAs(b.repo.Git, turn.Transcript, object.KindBlob)
	if err == nil {
		err = refs.DecodeVersioned(data, transcriptVersion, &stored)
	}
	return stored.Entries, err
}
