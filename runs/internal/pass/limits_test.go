package pass_test

import (
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/bailey-forge/bailey/runs"
	"github.com/bailey-forge/bailey/runs/internal/harness"
	"github.com/bailey-forge/bailey/runs/internal/journal"
)

func TestNothingIsDonePastTheLimitOfSteps(t *testing.T) {
	t.Parallel()
	for _, extra := range []string{"step more -- true", "task open demo More", "sleep 1h", "wait more", ""} {
		f := newForge(t, func(s *shell) {
			s.bailey("step last -- true", nil)
			if extra != "" {
				s.bailey(extra, nil)
			}
		})
		f.runner.Begin()
		id := must(f.start("work", runs.Run{Steps: 9_999})).Run.ID
		if extra == "" {
			f.expect(id, runs.Succeeded)
			continue
		}
		f.expect(id, runs.Failed, "limit of 10000 steps", "\nhint: ")
		must(f.Retry(t.Context(), f.admin, id, 0, 0))
		v := f.expect(id, runs.Failed, "limit of 10000 steps")
		if steps := must(f.History().Steps(v)); v.Run.Steps != 10_000 || len(steps) != 1 || !slices.Equal(f.done, []string{"true"}) {
			t.Errorf("%s: the run counts %d steps, has %d records of them, and did %q", extra, v.Run.Steps, len(steps), f.done)
		}
	}
}

func TestAWriteInsideTheLastStepLeavesNoRoomForIt(t *testing.T) {
	t.Parallel()
	f := newForge(t, func(s *shell) { s.bailey("step last -- bailey task open demo Last", nil) })
	f.runner.Begin()
	v := f.expect(must(f.start("work", runs.Run{Steps: 9_999})).Run.ID, runs.Failed, "limit of 10000 steps")
	if v.Run.Steps != 10_000 {
		t.Errorf("the run counts %d steps", v.Run.Steps)
	}
}

func TestOfTwoWritesAtOnceOneGetsTheLastStep(t *testing.T) {
	t.Parallel()
	f := newForge(t, func(s *shell) {
		s.forge.duringWrite = func() {
			s.forge.duringWrite = nil
			s.bailey("task open demo Second", nil)
		}
		s.bailey("task open demo First", nil)
	})
	f.runner.Begin()
	v := f.expect(must(f.start("work", runs.Run{Steps: 9_999})).Run.ID, runs.Failed, "limit of 10000 steps")
	if steps := must(f.History().Steps(v)); len(steps) != 1 || !slices.Equal(f.done, []string{"task open demo First"}) {
		t.Errorf("the run has %d records of steps, and did %q", len(steps), f.done)
	}
}

func TestAnAgentTakesNoTurnPastTheLimitOfSteps(t *testing.T) {
	t.Parallel()
	for final, state := range map[bool]runs.State{true: runs.Succeeded, false: runs.Failed} {
		turns := 0
		f := newForge(t, func(s *shell) {
			for _, exit := s.bailey(harness.Command+" "+harness.AskJob, nil); exit == 0; {
				turns++
				if _, exit = s.bailey(harness.Command+" "+harness.AskRecord, harness.Turn{Conversation: []byte("{}\n"), Final: final}); final {
					return
				}
			}
		})
		f.runner.Begin()
		id := must(f.Start(t.Context(), runs.Request{By: f.admin.Actor, As: f.admin.Actor, Place: "work", After: runs.Record{Run: runs.Run{Steps: 9_999}},
			Model: runs.Model{Name: "admin:mock"}, Agent: runs.Agent{Harness: "codex", Prompt: "Work."}})).Run.ID
		if f.expect(id, state); !final {
			must(f.Retry(t.Context(), f.admin, id, 0, 0))
			f.expect(id, state, "limit of 10000 steps")
		}
		if turns != 1 {
			t.Errorf("with room for one, the agent of a run that %s took %d turns", state, turns)
		}
	}
}

func TestARunWithAllItsEventsCanStillEnd(t *testing.T) {
	t.Parallel()
	heard := ""
	f := newForge(t, func(s *shell) { heard, _ = s.bailey("wait go", nil) })
	full := func(place string) string {
		id := must(f.start(place, runs.Run{Events: 9_999})).Run.ID
		must(f.Send(t.Context(), f.admin, id, runs.Event{Name: "go", Data: "the last"}))
		_, err := f.Send(t.Context(), f.admin, id, runs.Event{Name: "go", Data: "one more"})
		f.says(fmt.Sprint(err), "limit of 10000 events", "\nhint: ")
		return id
	}
	cancelled, finished := full("one"), full("other")
	must(f.Cancel(t.Context(), f.admin, cancelled))
	f.expect(cancelled, runs.Cancelled)
	f.runner.Begin()
	if v := f.expect(finished, runs.Succeeded); v.Run.Events != 10_000 || heard != "the last\n" {
		t.Errorf("the run counts %d events, and heard %q", v.Run.Events, heard)
	}
}

func TestARunGoesOnFromAStepWithTooManyRetries(t *testing.T) {
	t.Parallel()
	refusal, exit := "", 0
	f := newForge(t, func(s *shell) {
		refusal, exit = s.bailey("step --retries 101 build -- refused", nil)
		s.bailey("step --retries 100 build -- accepted", nil)
	})
	f.runner.Begin()
	v := f.expect(must(f.start("work", runs.Run{})).Run.ID, runs.Succeeded)
	if f.says(refusal, "from 0 to 100", "\nhint: "); exit != 2 || v.Run.Steps != 1 || !slices.Equal(f.done, []string{"accepted"}) {
		t.Errorf("the status was %d, and the run did %q in %d steps", exit, f.done, v.Run.Steps)
	}
}

func TestAFullPlaceTakesARunOnceOneHasEnded(t *testing.T) {
	t.Parallel()
	const limit, rivals = 1000, 8
	f := newForge(t, nil) // whose runs never get a slot
	first := must(f.start("work", runs.Run{}))
	f.queueCopies(first.Record, limit-2)
	must(0, os.RemoveAll(f.dir)) // so that the rivals meet while its mark is written again

	var starting sync.WaitGroup
	errs := make([]error, rivals)
	for i := range errs {
		starting.Go(func() { _, errs[i] = f.start("work", runs.Run{}) })
	}
	starting.Wait()
	if errs = slices.DeleteFunc(errs, func(err error) bool { return err == nil }); len(errs) != rivals-1 {
		t.Fatalf("%d runs got the last room in line", rivals-len(errs))
	}
	for _, err := range errs {
		f.says(err.Error(), "limit of 1000 unfinished runs", "\nhint: ")
	}
	must(f.start("elsewhere", runs.Run{}))
	must(f.Cancel(t.Context(), f.admin, first.Run.ID))
	next := must(f.start("work", runs.Run{}))
	_, err := f.Retry(t.Context(), f.admin, first.Run.ID, 0, 0)
	f.says(fmt.Sprint(err), "limit of 1000 unfinished runs")
	must(f.Cancel(t.Context(), f.admin, next.Run.ID))
	must(f.Retry(t.Context(), f.admin, first.Run.ID, 0, 0))
}

func TestAConversationIsKeptUpToItsLimit(t *testing.T) {
	t.Parallel()
	const limit, line = 64 << 20, "{}\n"
	turns := []harness.Turn{{Conversation: []byte(line)}, {Conversation: []byte("\n")}}
	f := newForge(t, func(s *shell) {
		for _, turn := range turns {
			s.bailey(harness.Command+" "+harness.AskRecord, turn)
		}
	})
	id := must(f.Start(t.Context(), runs.Request{By: f.admin.Actor, As: f.admin.Actor, Place: "work",
		Model: runs.Model{Name: "admin:mock"}, Agent: runs.Agent{Harness: "codex", Prompt: "Work."}})).Run.ID

	// An earlier turn says that it has left room for one line.
	chain := journal.Chain{Repo: f.stored, Last: must(f.Cancel(t.Context(), f.admin, id)).Record}
	earlier := chain.Next(journal.KindStep, f.admin.Actor)
	earlier.Run.State = runs.Queued
	earlier.Step = &journal.Step{StepKey: runs.StepKey{Kind: runs.StepCommand, Name: "turn-1", Occurrence: 1}, Turn: &journal.Turn{Number: 1, Size: limit - len(line)}}
	must(0, chain.Append(t.Context(), f.admin.Signer, nil, earlier))
	must(0, f.Resume())
	f.runner.Begin()

	sizes := func(v runs.View) (list []int) {
		for _, r := range must(f.History().Steps(v)) {
			list = append(list, r.Step.Turn.Size)
		}
		return list[1:]
	}
	if got := sizes(f.expect(id, runs.Failed, "limit of 64 MiB", "\nhint: ")); !slices.Equal(got, []int{limit}) {
		t.Errorf("the turns left conversations of %v bytes", got)
	}
	turns = []harness.Turn{{Conversation: []byte(line), Whole: true, Final: true}} // as when a harness compacts it
	must(f.Retry(t.Context(), f.admin, id, 0, 0))
	if got := sizes(f.expect(id, runs.Succeeded)); !slices.Equal(got, []int{limit, len(line)}) {
		t.Errorf("after a retry the turns left conversations of %v bytes", got)
	}
}
