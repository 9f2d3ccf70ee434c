package pass_test

import (
	"crypto/rand"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/runs"
	"github.com/bailey-forge/bailey/runs/internal/harness"
)

// withPasses is a forge whose passes are these functions in turn. Each gets the messages of its job.
func withPasses(t *testing.T, passes ...func(s *shell, told string)) *forge {
	f := newForge(t, func(s *shell) {
		var job harness.Job
		said, _ := s.bailey(harness.Command+" "+harness.AskJob, nil)
		must(0, json.Unmarshal([]byte(said), &job))
		told, next := "", passes[0]
		for _, m := range job.Messages {
			told += m.Text + "\n"
		}
		passes = passes[1:]
		next(s, told)
	})
	f.runner.Begin()
	return f
}

func (f *forge) startAgent() string {
	return must(f.Start(f.t.Context(), runs.Request{By: f.admin.Actor, As: f.admin.Actor, Place: "work",
		Model: runs.Model{Name: "admin:mock"}, Agent: runs.Agent{Harness: "codex", Prompt: "Work.", Continues: true}})).Run.ID
}

func (f *forge) log(id string) string {
	var log strings.Builder
	must(f.Wait(f.t.Context(), id, &log, 0))
	return log.String()
}

func (s *shell) turn(final bool, entries ...harness.Entry) (receipt harness.Receipt) {
	said, _ := s.bailey(harness.Command+" "+harness.AskRecord, harness.Turn{Conversation: []byte("{}\n"), Entries: entries, Final: final})
	_ = json.Unmarshal([]byte(said), &receipt) // a turn that pauses gets none
	return receipt
}

func (s *shell) write(name, content string) {
	must(0, os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o644))
}

func TestAnAgentThatContinuesIsToldOfFilesThatNeverArrived(t *testing.T) {
	t.Parallel()
	var heard []string
	work := func(s *shell, told string) {
		heard = append(heard, told)
		s.write("a", "work")
		s.turn(true)
	}
	working := make(chan struct{})
	f := withPasses(t, func(s *shell, _ string) {
		s.write("a", "work")
		s.turn(false)
		close(working)
		<-s.ctx.Done()
	}, work, work)
	cancelled := f.startAgent()
	<-working
	must(f.Cancel(t.Context(), f.admin, cancelled))
	next := f.expect(f.startAgent(), runs.Succeeded).Run.ID
	f.expect(f.startAgent(), runs.Succeeded)
	for _, said := range []string{heard[0], f.log(next)} {
		f.says(said, "not in the checkout", "`bailey run diff demo "+cancelled+"`")
	}
	if heard[1] != "" {
		t.Errorf("after a run that was delivered: %s", heard[1])
	}
}

func TestARefusalIsKeptUntilTheAgentHasHeardIt(t *testing.T) {
	t.Parallel()
	const refused = "The Jailer refused"
	leak := func(s *shell) { s.write("token", "ghp_"+rand.Text()[:18]+strings.ToLower(rand.Text()[:18])) }
	f := withPasses(t, func(s *shell, _ string) {
		leak(s)
		s.bailey("sleep 1ms", nil)
		s.turn(false)
	}, func(s *shell, told string) {
		s.forge.says(told, refused)
		leak(s)
		s.turn(false)
		s.bailey("sleep 1ms", nil)
		s.turn(false) // pi takes steering a turn late
	}, func(s *shell, told string) {
		s.forge.says(told, refused)
		leak(s)
		s.turn(false)
		s.forge.says(s.turn(true).Refusal, refused)
		leak(s)
		steering := s.turn(false).Refusal
		if again := s.turn(true, harness.Entry{Kind: harness.User, Text: steering}).Refusal; again != "" {
			t.Errorf("it is told again: %s", again)
		}
	})
	if log := f.log(f.expect(f.startAgent(), runs.Succeeded).Run.ID); strings.Count(log, refused) != 4 {
		t.Errorf("the log has:\n%s", log)
	}
}

func TestAnAgentsWaitIsNoSuccessAndItsTimeoutIsTold(t *testing.T) {
	t.Parallel()
	ids := make(chan string, 1)
	f := withPasses(t, func(s *shell, _ string) {
		if _, exit := s.bailey("wait approve --timeout 1ms", nil); exit != 75 {
			t.Errorf("the wait exits with %d", exit)
		}
		second, _ := s.bailey("sleep 1ms", nil)
		s.forge.says(second, "a pause already", "\nhint: ")
		s.turn(false)
	}, func(s *shell, told string) {
		s.forge.says(told, `"approve" timed out`)
		s.bailey("wait approve --timeout 1h", nil)
		must(s.forge.Send(t.Context(), s.forge.admin, <-ids, runs.Event{Name: "approve"}))
		s.turn(false)
	}, func(_ *shell, told string) {
		if told != "admin sent the event \"approve\".\n" {
			t.Errorf("after an event in time: %s", told)
		}
	})
	id := f.startAgent()
	ids <- id
	f.says(f.log(f.expect(id, runs.Succeeded).Run.ID), `"approve" timed out`)
}

func TestAnAgentsResultThatIsRefusedPointsToAFork(t *testing.T) {
	t.Parallel()
	f := withPasses(t, func(s *shell, _ string) {
		s.turn(false)
		must(0, os.Mkdir(filepath.Join(s.dir, ".git", "rebase-merge"), 0o777))
		s.write(".git/rebase-merge/head-name", "refs/heads/work")
		s.turn(true)
	})
	id := f.startAgent()
	f.expect(id, runs.Failed, "middle of a git rebase", "`run fork REPO "+id+" NEW_PLACE --after turn-2 --prompt ")
}
