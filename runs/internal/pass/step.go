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
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs/internal/job"
	"github.com/bailey-forge/bailey/runs/internal/journal"
	"github.com/bailey-forge/bailey/runs/internal/output"
)

const (
	maxSteps      = 10_000
	maxResumeTime = 10 * time.Second
	// maxShownCommand is how much of a step's command its record keeps.
	maxShownCommand = 4 << 10
	// turnGrace lets the forge notice a step whose `bailey` was killed just before the next one started.
	turnGrace = 100 * time.Millisecond
	// Between tries a step pauses, twice as long each time.
	firstPause, longestPause = 100 * time.Millisecond, 5 * time.Second
)

// takeStep replays a step, sleep or wait if it has a record, and else carries it out.
func (p *Pass) takeStep(ctx context.Context, c call, request stepRequest) (exit int, err error) {
	step := &journal.Step{Command: shown(request.command), Digest: digest(request.command...), Started: time.Now().UTC()}
	release, err := p.takeTurn(request)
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
	p.chain.Lock()
	step.StepKey = p.count(journal.StepKey{Kind: request.kind, Name: request.name})
	p.doing = step.StepKey
	recorded, known := p.chain.Replay.Step(step.StepKey)
	p.advanced = p.advanced || !known
	if err = p.roomFor(step.StepKey); err == nil && !known && request.kind == journal.StepCommand {
		p.chain.Begin(*step)
	}
	p.chain.Unlock()
	p.chain.Notify()
	switch {
	case err != nil:
	case known && request.kind == journal.StepCommand && recorded.Step.Digest != step.Digest:
		return 0, failure{fault.New(fault.Conflict, "the step %s was recorded with the command\n    %s\nand now has\n    %s",
			step.StepKey, shellLine(recorded.Step.Command, maxShownCommand), shellLine(step.Command, maxShownCommand)).
			Hint("compute what varies, such as a date, in an earlier step; to change a step, fork the run before it")}
	case known:
		err = p.restore(ctx, recorded)
	case request.kind == journal.StepCommand:
		return p.runStep(ctx, c, step, request)
	default:
		if recorded, err = p.beginPause(ctx, step, request.length); err == nil && request.kind == journal.StepSleep {
			err = nap{until: step.Until} // however short, so that what a sleep does never depends on the forge's speed
		}
	}
	if err == nil && request.kind != journal.StepCommand {
		recorded, err = p.pause(ctx, recorded)
	}
	if err != nil {
		return 0, err
	}
	return recorded.Step.ExitCode, journal.Output(p.env.Git, recorded.Step, c.stdout, c.stderr)
}

// takeTurn refuses a second step at a time, since no snapshot could tell whose files are whose.
func (p *Pass) takeTurn(request stepRequest) (release func(), err error) {
	release = func() {
		p.chain.Lock()
		p.doing = journal.StepKey{}
		p.chain.Unlock()
		<-p.turn
	}
	select {
	case p.turn <- struct{}{}:
		return release, nil
	case <-time.After(turnGrace):
	}
	select { // after a stall both cases above are ready, and either is taken
	case p.turn <- struct{}{}:
		return release, nil
	default:
	}
	p.chain.Lock()
	defer p.chain.Unlock()
	return nil, fault.New(fault.Conflict, "cannot start the %s %q while the %s %q is under way: steps are neither nested nor parallel",
		request.kind, request.name, cmp.Or(p.doing.Kind, journal.StepCommand), p.doing.Name).
		Hint("take one after the other, or do the parallel work inside one step")
}

// count gives a key its occurrence. The chain must be locked.
func (p *Pass) count(key journal.StepKey) journal.StepKey {
	p.occurrences[key]++
	key.Occurrence = p.occurrences[key]
	return key
}

// roomFor is asked before a step is taken, since one that cannot be recorded would be taken again. The chain must be locked.
func (p *Pass) roomFor(key journal.StepKey) error {
	steps := p.chain.Last.Run.Steps
	for other := range p.writing {
		if _, counted := p.chain.Replay.Step(other); !counted && other != key {
			steps++
		}
	}
	if _, known := p.chain.Replay.Step(key); known || steps < maxSteps {
		return nil
	}
	return failure{fault.New(fault.Limit, "the run hit the limit of %d steps", maxSteps).Hint("do more in each step, or split the work into runs")}
}

func (p *Pass) runStep(ctx context.Context, c call, step *journal.Step, request stepRequest) (exit int, err error) {
	out := p.newStepOutput(c)
	defer out.close()
	env := []string{"BAILEY_STEP=" + step.Name, "BAILEY_IDEMPOTENCY_KEY=" + digest(p.run.ID, step.StepKey.String())}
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
	files, findings, err := p.captureStep(ctx)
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
	_, err = p.recordStep(ctx, step, files, out)
	return step.ExitCode, err
}

// captureStep returns the files that may be kept, and the findings about the others.
func (p *Pass) captureStep(ctx context.Context) (files *capture, findings []jailer.Finding, err error) {
	if files, err = p.capture(ctx, false); err != nil {
		return nil, nil, err
	}
	findings = files.Findings
	if err := p.undo(ctx, files); err != nil {
		files.objects.Close()
		return nil, nil, err
	}
	return files, findings, nil
}

// recordStep makes a step durable. Without files it leaves them, and the cursor, as they were. out may be nil.
func (p *Pass) recordStep(ctx context.Context, step *journal.Step, files *capture, out *stepOutput) (journal.Record, error) {
	if files != nil {
		step.Before, step.Folders, step.Git, step.Conflicts = p.cursor.commit, files.Folders, files.git, files.conflicts
		step.Changed, step.MovedHead = files.Files != p.cursor.Files, files.Head != p.cursor.Head
		if files.On != p.run.Place {
			step.On, step.LeftBranch = files.On, files.Branch
		}
	}
	r, err := p.record(ctx, journal.KindStep, files, func(r *journal.Record, objects *refs.Quarantine) error {
		if err := p.roomFor(step.StepKey); err != nil { // which a write inside the step may have taken
			return err
		}
		if _, known := p.chain.Replay.Step(step.StepKey); !known {
			r.Run.Steps++
		}
		r.Step = step
		return out.store(objects, step)
	})
	if files != nil && err == nil {
		p.cursor, p.newest, p.diverged = cursor{files.State, r.ID, files.git, files.conflicts}, r.Run.Steps, false
	}
	return r, err
}

func (p *Pass) runResume(c call) (exit int, err error) {
	if p.resume == nil {
		return 0, nil
	}
	defer time.AfterFunc(maxResumeTime, func() {
		p.stop(fault.New(fault.Limit, "%s hit its time limit of %v", job.ResumeHook, maxResumeTime).Hint("start slow work in the background, or move it to %s", job.SetupHook))
	}).Stop()
	log := &output.Masker{To: p.log.news} // the hook is never replayed, so no line of it is a repetition
	exit, err = c.execute(p.resume, nil, log, log)
	if err = cmp.Or(err, log.Flush()); exit != 0 {
		err = failure{fault.New(fault.Invalid, "%s failed: exit status %d", job.ResumeHook, exit).Hint("see the log")}
	}
	return 0, err
}

func sum(words ...string) []byte {
	hash := sha256.Sum256(fmt.Appendf(nil, "%q", words))
	return hash[:16]
}

func digest(words ...string) string { return hex.EncodeToString(sum(words...)) }

// digestOf makes no copy of what may be large.
func digestOf(data []byte) string { return fmt.Sprintf("%.16x", sha256.Sum256(data)) }

// shown is a command as a record may hold it.
func shown(words []string) []string {
	if len(words) == 0 {
		return nil
	}
	if line := strings.Join(words, " "); len(line) > maxShownCommand || jailer.Mask(line) != line {
		return []string{output.Cut(jailer.Mask(line), maxShownCommand)}
	}
	return words
}
