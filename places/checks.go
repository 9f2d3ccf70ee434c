package places

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/disk"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/refs/object"
)

const (
	maxOutputBytes = 64 << 10
	// maxRecentTrees bounds the results that are kept for reuse beside those of open Places.
	maxRecentTrees = 64
	// checkGrace is what a Checker gets beyond a check's timeout, to wait for a sandbox and to set it up.
	checkGrace = time.Hour
)

// errSuperseded ends work on a head that is no longer wanted.
var errSuperseded = fault.New(fault.Conflict, "the Place changed while its checks ran").Hint("`place show {repo} PLACE` says how it stands now")

// check runs and records the checks of a Place's merge result. It gives up once the Place has another
// head, is closed, or is no longer wanted.
func (b *Book) check(ctx context.Context, id string, again bool, wanted func(Place) bool) error {
	at, p, err := b.find(id)
	if err = cmp.Or(err, mustBeOpen(p)); err != nil {
		return err
	}
	needs := b.needsAt(at)
	if len(needs.Checks) == 0 {
		return needs.invalid
	}
	current := func(now Place) bool { return now.State == Open && now.Head == p.Head && (wanted == nil || wanted(now)) }
	ctx, stop := b.while(ctx, p.ID, current)
	defer stop()
	objects := b.repo.NewQuarantine()
	defer objects.Close()
	commit, err := b.landing(ctx, at, objects, p, identity.Forge(b.repo).Name, Promotion{})
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	request := CheckRequest{At: at, Objects: objects}
	if request.Commit, err = objects.PutCommit(b.repo.Forge(), commit); err != nil {
		return err
	}
	f, err := b.checks.takeOff(ctx, commit.Tree, p.ID)
	if err != nil {
		return err
	}
	defer b.checks.locked(func() {
		delete(b.checks.flights, commit.Tree)
		close(f.landed)
		b.staff.Announce()
	})
	checked := Checked{Trunk: at.TrunkTip(), Tree: commit.Tree}
	if checked.Results, err = b.results(ctx, f, request, commit.Tree, needs, again); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	b.checks.locked(func() {
		f.check, b.checks.recent = "", append(b.checks.recent[max(len(b.checks.recent)+1-maxRecentTrees, 0):], checked)
	})
	_, err = b.amend(context.WithoutCancel(ctx), identity.Forge(b.repo), p.ID, func(now *Place) (Operation, error) {
		if !current(*now) {
			return Operation{}, errSuperseded
		}
		if trunk := b.repo.Snapshot().TrunkTip(); checked.Trunk != trunk && now.Checked.Trunk == trunk {
			return Operation{}, nil // the other worker has results for a later merge
		}
		return now.noteChecks(checked), nil
	})
	return err
}

// noteChecks returns no operation if the Place has these very results already.
func (p *Place) noteChecks(checked Checked) Operation {
	op := Operation{Kind: KindCheck, Checks: checked.Results}
	if p.Checked.Tree == checked.Tree && slices.EqualFunc(p.Checked.Results, checked.Results, func(x, y Result) bool { return x.Time.Equal(y.Time) }) {
		return Operation{}
	}
	p.Checked, p.Checked.Results = checked, slices.Clone(checked.Results)
	for i := range p.Checked.Results {
		p.Checked.Results[i].Output = ""
	}
	return op
}

func (b *Book) results(ctx context.Context, f *flight, request CheckRequest, tree object.ID, needs *Needs, again bool) (results []Result, err error) {
	known, err := b.knownResults(tree)
	if err != nil {
		return nil, err
	}
	for i, check := range needs.Checks {
		if r := resultFor(known, needs.keys[i]); r != nil && !r.NotRun && (r.Passed() || !again) {
			r.Reused = true
			results = append(results, *r)
			continue
		}
		b.checks.locked(func() { f.check = check.Name })
		b.staff.Announce()
		request.Check = check
		result, err := b.run(ctx, request)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if err != nil {
			return nil, err
		}
		result.Key = needs.keys[i]
		results = append(results, result)
	}
	return results, nil
}

// knownResults gathers earlier results for a tree, newest first.
func (b *Book) knownResults(tree object.ID) (known []Result, err error) {
	b.checks.locked(func() {
		for _, checked := range b.checks.recent {
			if checked.Tree == tree {
				known = append(known, checked.Results...)
			}
		}
	})
	same, err := b.Select(maxRecentTrees, func(p *Place) bool { return p.Checked.Tree == tree })
	for _, p := range same {
		h, historyErr := b.history(p)
		if b.repo.NoteDamage(refPrefix+p.ID, historyErr) == nil { // or else the checks simply run again
			known, err = append(known, h.results...), cmp.Or(err, historyErr)
		}
	}
	slices.SortStableFunc(known, func(x, y Result) int { return y.Time.Compare(x.Time) })
	return known, err
}

// run fails only on trouble with the disk, which passes. Any other failure of the sandbox gives a result
// that says that the check was not run, so that it cannot stall the queue.
func (b *Book) run(ctx context.Context, request CheckRequest) (Result, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, request.Timeout+checkGrace, fmt.Errorf("no sandbox had finished it %v after its timeout", checkGrace))
	defer cancel()
	started, ended, err := time.Now(), CheckResult{}, errors.New("this forge has no sandbox")
	if b.staff.Checker != nil {
		ended, err = b.staff.Checker.Check(ctx, request)
	}
	if disk.Trouble(err) {
		return Result{}, err
	}
	if err != nil {
		ended = CheckResult{ExitCode: -1, Stopped: cmp.Or(context.Cause(ctx), err).Error()}
	}
	return Result{
		Name: request.Name, ExitCode: ended.ExitCode, Stopped: jailer.Mask(ended.Stopped), NotRun: err != nil,
		Output:  text.Tail(jailer.Mask(strings.ToValidUTF8(ended.Output, "\ufffd")), maxOutputBytes),
		Seconds: time.Since(started).Round(time.Millisecond).Seconds(), Time: time.Now().UTC(),
	}, nil
}
