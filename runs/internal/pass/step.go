package pass

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/disk"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/runs/internal/journal"
	"github.com/bailey-forge/bailey/runs/internal/output"
)

const (
	// maxShownCommand is how much of a step's command its record keeps.
	maxShownCommand = 4 << 10
	// lockGrace lets the forge notice a step whose `bailey` was killed just before the next one started.
	lockGrace = 100 * time.Millisecond
	// Between tries a step pauses, twice as long each time.
	firstPause, longestPause = 100 * time.Millisecond, 5 * time.Second
)

// script serves the steps, sleeps and waits of a run that has a command, and not a harness.
type script struct {
	*recorder
	files *workspace
}

// takeStep replays a step, sleep or wait if it has a record, and else carries it out.
func (s *script) takeStep(ctx context.Context, c call, request stepRequest) (exit int, err error) {
	step := &journal.Step{Command: s.shown(request.command), Digest: digest(request.command...), Started: time.Now().UTC()}
	release, err := s.lockFiles(request)
	if err != nil {
		return 0, err
	}
	defer release()
	defer func() {
		// A script must not go on from a step that has no record, or take a failed wait for a timeout.
		if refusal, refused := errors.AsType[*fault.Error](err); refused && !disk.Trouble(err) {
			err = failure{refusal}
		}
	}()
	s.chain.Lock()
	step.StepKey = s.count(journal.StepKey{Kind: request.kind, Name: request.name})
	s.doing = step.StepKey
	recorded, known := s.chain.Replay.Step(step.StepKey)
	s.advanced = s.advanced || !known
	if err = s.roomFor(step.StepKey); err == nil && !known && request.kind == journal.StepCommand {
		s.chain.Begin(*step)
	}
	s.chain.Unlock()
	s.chain.Notify()
	switch {
	case err != nil:
	case known && request.kind == journal.StepCommand && recorded.Step.Digest != step.Digest:
		return 0, failure{fault.New(fault.Conflict, "the step %s was recorded with the command\n    %s\nand now has\n    %s",
			step.StepKey, shellLine(recorded.Step.Command, maxShownCommand), shellLine(step.Command, maxShownCommand)).
			Hint("compute what varies, such as a date, in an earlier step; to change a step, fork the run before it")}
	case known:
		err = s.files.restore(ctx, recorded)
	case request.kind == journal.StepCommand:
		return s.runStep(ctx, c, step, request)
	default:
		if recorded, err = s.beginPause(ctx, step, request.length); err == nil && request.kind == journal.StepSleep {
			err = asleep{until: step.Until} // however short, so that what a sleep does never depends on the forge's speed
		}
	}
	if err == nil && request.kind != journal.StepCommand {
		recorded, err = s.pause(ctx, recorded)
	}
	if err != nil {
		return 0, err
	}
	return recorded.Step.ExitCode, journal.Output(s.env.Git, recorded.Step, c.stdout, c.stderr)
}

// lockFiles refuses a second step at a time, since no snapshot could tell whose files are whose.
func (s *script) lockFiles(request stepRequest) (release func(), err error) {
	release = func() {
		s.chain.Lock()
		s.doing = journal.StepKey{}
		s.chain.Unlock()
		<-s.files.busy
	}
	select {
	case s.files.busy <- struct{}{}:
		return release, nil
	case <-time.After(lockGrace):
	}
	select { // after a stall both cases above are ready, and either is taken
	case s.files.busy <- struct{}{}:
		return release, nil
	default:
	}
	s.chain.Lock()
	defer s.chain.Unlock()
	return nil, fault.New(fault.Conflict, "cannot start the %s %q while the %s %q is under way: steps are neither nested nor parallel",
		request.kind, request.name, cmp.Or(s.doing.Kind, journal.StepCommand), s.doing.Name).
		Hint("take one after the other, or do the parallel work inside one step")
}

func (s *script) runStep(ctx context.Context, c call, step *journal.Step, request stepRequest) (exit int, err error) {
	out := s.newStepOutput(c)
	defer out.close()
	env := []string{"BAILEY_STEP=" + step.Name, "BAILEY_IDEMPOTENCY_KEY=" + digest(s.run.ID, step.StepKey.String())}
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		step.ExitCode, err = c.execute(request.command, env, &out.stdout, &out.stderr)
		if step.Tries++; err != nil {
			return 0, err
		}
		if step.ExitCode == 0 || step.Tries > request.retries {
			break
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		}
	}
	files, findings, err := s.files.captureStep(ctx)
	if err != nil {
		return 0, err
	}
	defer files.objects.Close()
	if len(findings) > 0 {
		step.ExitCode = cmp.Or(step.ExitCode, 1)
		fmt.Fprintf(&out.stderr, "bailey: %v\n", jailer.Refusal("the step fails, and what the Jailer refused of it has been undone", findings))
	}
	if err := out.flush(); err != nil {
		return 0, err
	}
	_, err = s.files.recordStep(ctx, step, files, out)
	return step.ExitCode, err
}

func sum(words ...string) []byte {
	hash := sha256.Sum256(fmt.Appendf(nil, "%q", words))
	return hash[:16]
}

func digest(words ...string) string { return hex.EncodeToString(sum(words...)) }

// digestOf makes no copy of what may be large.
func digestOf(data []byte) string { return fmt.Sprintf("%.16x", sha256.Sum256(data)) }

// shown is a command as a record may hold it.
func (s *script) shown(words []string) []string {
	if len(words) == 0 {
		return nil
	}
	if line := strings.Join(words, " "); len(line) > maxShownCommand || s.env.Jailer.Mask(line) != line {
		return []string{output.Cut(s.env.Jailer.Mask(line), maxShownCommand)}
	}
	return words
}
