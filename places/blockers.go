package places

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

const quotedOutputLines = 10

// Blocker is one reason why a Place cannot land, with the step that clears it.
type Blocker struct {
	fault.Error
	output string // of the check that failed
}

// refusal quotes the end of the output after the cause.
func (b Blocker) refusal() *fault.Error {
	return b.WithCause("%s%s", b.Cause, lastLines(b.output))
}

func (b Blocker) String() string { return b.refusal().Error() }

// exam is a promotion, rehearsed. Promoting and `place show` share it, so blockers are exactly the refusals.
type exam struct {
	needs        *Needs
	result, tree object.ID // zero if there is no merge
	judged       *jailer.Judgement
	blockers     []Blocker
	unchecked    bool         // some check has no result for this tree
	notRun       *fault.Error // and that is because it could not be run
}

// block keeps a refusal, and returns any other error.
func (e *exam) block(err error) error {
	if fault.KindOf(err) == fault.Internal {
		return err
	}
	refusal, _ := errors.AsType[*fault.Error](err)
	e.add(refusal, "")
	return nil
}

func (e *exam) add(why *fault.Error, output string) {
	e.blockers = append(e.blockers, Blocker{*why, output})
}

// refusal is all blockers as one error.
func (e *exam) refusal(p Place) error {
	switch len(e.blockers) {
	case 0:
		return nil
	case 1:
		return e.blockers[0].refusal()
	}
	var all fault.List
	for _, blocker := range e.blockers {
		all = append(all, blocker.refusal())
	}
	return fault.New(fault.Conflict, "%s cannot land:%s", p.Name, all)
}

func (b *Book) examine(ctx context.Context, at *refs.Snapshot, objects *refs.Quarantine, p Place, promoter jailer.Pusher, how Promotion) (*exam, error) {
	e := &exam{needs: b.needsAt(at)}
	if fault.KindOf(e.needs.invalid) == fault.Internal && e.needs.invalid != nil {
		return nil, e.needs.invalid
	}
	if e.needs.protects(p.Name) {
		e.add(fault.New(fault.Conflict, "%s has become a protected branch, and landing it would delete that", p.Name).
			Hint("promote a copy, from `place create {repo} NAME --from %s`; a maintainer's `place discard` closes this Place and keeps its branch", p.Name), "")
	}
	var err error
	if e.result, e.judged, err = b.rehearse(ctx, at, objects, p, promoter, how); err == nil {
		if how.Release {
			e.judged.Release()
		}
		if e.tree, err = object.TreeOf(objects, e.result); err == nil {
			err = policyBlocks(p, e.judged)
		}
	}
	if err = e.block(err); err != nil {
		return nil, err
	}
	if err := b.examineRequests(e, p, at.TrunkTip(), how.decidedBy); err != nil {
		return nil, err
	}
	if !how.unattended {
		err = e.block(b.approvalsBlock(ctx, p, e.needs))
	}
	if err == nil && !e.tree.IsZero() {
		err = b.examineChecks(e, p, at.Trunk())
	}
	return e, err
}

// examineRequests adds each request for changes that stands, but for the promoter's own.
func (b *Book) examineRequests(e *exam, p Place, trunk object.ID, promoter string) error {
	for _, r := range p.Reviews {
		if r.Blocks() && r.Author != promoter {
			e.add(fault.New(fault.Conflict, "%s has requested changes to %s", r.Author, p.Name).
				Hint("it stands, through any revision, until %s approves or promotes the Place, or a maintainer runs `place dismiss {repo} %s %[1]s`", r.Author, p.Name), "")
		}
	}
	inherited, err := b.inheritedRequests(&p, trunk)
	for _, r := range inherited {
		if r.Author != promoter {
			e.add(fault.New(fault.Conflict, "%s has requested changes to the %s Place %s, whose commits %s would land", r.Author, r.on.State, r.on.Name, p.Name).
				Hint("%s must approve or promote %s, or a maintainer run `place dismiss {repo} %s %[1]s`", r.Author, p.Name, r.on.ID), "")
		}
	}
	return err
}

func policyBlocks(p Place, judged *jailer.Judgement) error {
	switch judged.Verdict {
	case jailer.Held:
		return jailer.Refusal("the trunk's policy holds changes in "+p.Name+" that no maintainer has let through", judged.Findings).
			Hint("if you have reviewed them, promote with --release")
	case jailer.Discarded:
		return jailer.Refusal("the trunk's policy refuses "+p.Name, judged.Findings).Hint("%s must revise the Place", p.Owner)
	}
	return nil
}

func (b *Book) approvalsBlock(ctx context.Context, p Place, needs *Needs) error {
	missing, void := needs.Approvals, ""
	for _, r := range p.Reviews {
		if !r.Approves || missing <= 0 {
			continue
		}
		switch writes, err := b.stillWrites(ctx, r.Author, p); {
		case err != nil:
			return err
		case r.Lapsed:
			void += "; " + r.Author + " approved an earlier change"
		case !p.Counts(r):
			void += "; " + r.Author + " owns it"
		case !writes:
			void += "; " + r.Author + " is no longer a writer"
		default:
			missing--
		}
	}
	if missing <= 0 {
		return nil
	}
	return fault.New(fault.Conflict, "%s needs %s: the policy asks for %d%s", p.Name, counted(missing, "more approval"), needs.Approvals, void).
		Hint("a human writer other than its author can run `place approve {repo} %s`", p.Name)
}

func (b *Book) examineChecks(e *exam, p Place, trunk string) error {
	results := p.Checked.Results
	if p.Checked.Tree != e.tree {
		results = nil
	} else if len(e.needs.Failures(&p)) > 0 {
		h, err := b.history(p)
		if results = h.results; err != nil {
			return err
		}
	}
	for _, key := range e.needs.keys {
		switch r := resultFor(results, key); {
		case r == nil:
			e.unchecked = true
		case r.NotRun:
			e.unchecked, e.notRun = true, fault.New(fault.Conflict, "the check %s has no result: %s", r.Name, r.Reason()).
				Hint("once an admin has mended that, `place check` or `place promote` tries again")
		case !r.Passed():
			merge := "merge " + trunk
			if p.Base.IsZero() {
				merge = "run `" + pullUnrelated(trunk) + "`"
			}
			e.add(fault.New(fault.Conflict, "the check %s failed on the merge of %s into %s: %s", r.Name, p.Name, trunk, r.Reason()).
				Hint("%s must %s, mend it and push; `place check {repo} %s --again` runs it once more", p.Owner, merge, p.Name), r.Output)
		}
	}
	return nil
}

func lastLines(output string) (quoted string) {
	lines := slices.Collect(strings.Lines(strings.TrimSpace(output)))
	for _, line := range lines[max(len(lines)-quotedOutputLines, 0):] {
		quoted += "\n  | " + text.Line(strings.TrimRight(line[:min(len(line), maxQuoteBytes)], "\r\n"))
	}
	return quoted
}
