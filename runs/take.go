package runs

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/peer"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs/internal/journal"
	"github.com/bailey-forge/bailey/runs/internal/pass"
)

// Intake takes in the records of runs that peers execute.
type Intake struct{ repo *pass.Env }

// Take adds a record of a run that a peer executes. If the Jailer refuses the record's files or output,
// it is taken without them, so that the run still ends, and the refusal is returned.
func (in Intake) Take(ctx context.Context, offer peer.Offer) error {
	r, err := ReadRecord(offer.Records, offer.Links[0])
	if err != nil {
		return err
	}
	by, err := offer.Keyring.Find(ctx, r.By)
	if err != nil {
		return err
	}
	a := &journal.Chain{Repo: in.repo.Repo, Receipt: by.Receipt}
	if a.Last, err = in.recordBefore(offer, r); err != nil || a.Last.Run.ID == r.Run.ID && in.has(a.Last, r) {
		return err
	}
	if err := in.translate(ctx, offer, by, &r, a.Last); err != nil {
		return err
	}
	findings, err := in.screen(ctx, offer.Objects, by.Signer, r, a.Last)
	if err != nil {
		return err
	}
	if len(findings) > 0 {
		r.Head, r.Log, r.Run.FromSetup, r.Run.Logged = cmp.Or(a.Last.Head, r.Run.Base), object.ID{}, object.ID{}, a.Last.Run.Logged
		if r.Files, err = object.TreeOf(in.repo.Git, cmp.Or(a.Last.ID, r.Run.Base)); err != nil {
			return err
		}
		if r.Step != nil {
			r.Step.Stdout, r.Step.Stderr, r.Step.Git = object.ID{}, object.ID{}, object.ID{}
		}
	}
	if err := a.Append(ctx, by.Signer, offer.Objects, r, jailer.Text{What: "run's record", Value: wordsOf(r)}); err != nil || len(findings) == 0 {
		return err
	}
	return jailer.Refusal("the run "+r.Run.ID+" is recorded without the files and output of one of its records", findings)
}

// recordBefore is the record here that one of a peer's follows. It is zero before a run's first, unless that is a fork.
func (in Intake) recordBefore(offer peer.Offer, r Record) (Record, error) {
	if _, err := offer.Stamp(r.Run.ID, r.Time); err != nil {
		return Record{}, err
	}
	last, err := in.repo.Latest(r.Run.ID)
	switch {
	case err == nil && refs.PeerOf(last.Run.Actor.Name) != offer.Names.Peer:
		return last, fault.New(fault.Denied, "the run %s is not that peer's", r.Run.ID)
	case fault.KindOf(err) != fault.NotFound || r.Kind != KindStart:
		return last, err
	case r.Run.ID < journal.NewID(time.Now().Add(time.Hour)): // it would head every list until then
		return Record{}, fault.New(fault.Invalid, "the ID of the run %s is from the future", r.Run.ID).Hint("set the clock of the forge that ran it")
	case r.Run.ForkOf == "":
		return Record{}, nil
	}
	if last, err = in.repo.Latest(r.Run.ForkOf); err != nil {
		return last, err
	}
	if id := in.localCopy(last.ID, r.Previous); !id.IsZero() {
		return ReadRecord(in.repo.Git, id)
	}
	return Record{}, fault.New(fault.NotFound, "the step that the run %s is forked from is not here", r.Run.ID)
}

// has reports whether a record has been taken before, as when a follower was restored.
func (in Intake) has(last, r Record) bool {
	return r.Kind == KindStart || (!r.Time.After(last.Time) && !in.localCopy(last.ID, r.ID).IsZero())
}

// localCopy finds the record of a chain that stands for a peer's, or is zero.
func (in Intake) localCopy(tip, theirs object.ID) object.ID {
	for r, err := range Records(in.repo.Git, tip) {
		if err == nil && !theirs.IsZero() && (r.Origin == theirs || r.ID == theirs) {
			return r.ID
		}
	}
	return object.ID{}
}

// translate gives a peer's record the names and links that it has here.
func (in Intake) translate(ctx context.Context, offer peer.Offer, by identity.Principal, r *Record, last Record) error {
	run := &r.Run
	actor, actorErr := offer.Keyring.Find(ctx, run.Actor)
	starter, err := offer.Keyring.Find(ctx, refs.Actor{Name: run.StartedBy})
	if err = errors.Join(actorErr, err, journal.CheckCommand(run.Command)); err != nil {
		return err
	}
	kind, _, missing := in.repo.Git.Stat(run.Base)
	switch {
	case missing != nil || kind != object.KindCommit:
		return fault.New(fault.NotFound, "the run %s starts from a commit that was not promoted here", run.ID).Hint("it stays on the forge where it ran")
	case !slices.Contains([]string{KindStart, journal.KindStep, journal.KindEvent, journal.KindState, journal.KindRetry, KindEnd}, r.Kind),
		!slices.Contains([]State{Queued, Running, Sleeping, Succeeded, Failed, Cancelled}, run.State), !refs.IsID(run.PlaceID), r.Head.IsZero():
		return fault.New(fault.Invalid, "a record of the run %s is of no known kind", run.ID)
	}
	r.Time, _ = offer.Stamp(run.ID, r.Time)
	if p, err := in.repo.Places.Find(run.PlaceID); err == nil {
		if p.State == places.Promoted || p.Queued != nil {
			r.Time = time.Now().UTC() // or its episode could pass for one that the promoter saw
		}
		if own, err := by.MayRevise(ctx, p.Name, p.Owner); err != nil {
			return err
		} else if !own {
			return fault.New(fault.Denied, "the Place %s is not that peer's", p.Name)
		}
	}
	r.Origin, r.By, run.Actor, run.StartedBy, run.Place = r.ID, by.Actor, actor.Actor, starter.Name, offer.Branch(run.Place)
	if r.Kind == KindStart {
		run.From = in.localCopy(last.ID, run.From)
	} else {
		run.From = last.Run.From
	}
	if r.Step != nil && !r.Step.Before.IsZero() && r.Step.Before != run.Base {
		r.Step.Before = cmp.Or(in.localCopy(last.ID, r.Step.Before), last.ID)
	}
	return refs.CheckName(refs.Heads + run.Place)
}

// screen applies to a peer's record what a step of this forge's would face. It stores git's state anew, so that nothing else comes in with it.
func (in Intake) screen(ctx context.Context, objects *refs.Quarantine, signer refs.Signer, r, last Record) ([]jailer.Finding, error) {
	base, err := object.TreeOf(in.repo.Git, r.Run.Base)
	if err != nil {
		return nil, err
	}
	step := jailer.Step{Objects: objects, Trees: []object.ID{r.Files}, Known: []object.ID{base, cmp.Or(last.Files, base)}, Others: []object.ID{r.Head}}
	if r.Step != nil {
		git, err := journal.ReadGitState(ctx, objects, r.Step.Git)
		if err != nil && !errors.Is(err, journal.ErrPurged) {
			return nil, err
		}
		var state object.ID
		if r.Step.Git, state, err = git.Put(in.repo.Git, objects, signer); err != nil {
			return nil, err
		}
		step.Trees, step.Others = append(step.Trees, git.Index), append(append(step.Others, state), git.Named...)
	}
	attached, err := journal.Attach(r, objects, in.repo.Forge)
	if err != nil {
		return nil, err
	}
	step.Others = append(step.Others, attached)
	screened, err := in.repo.Jailer.Screen(ctx, step)
	return screened.Findings, err
}

// wordsOf is every string of a record, so that no field escapes the Jailer.
func wordsOf(r Record) string {
	encoded, _ := json.Marshal(r) // it was decoded from JSON
	var words strings.Builder
	for tokens := json.NewDecoder(bytes.NewReader(encoded)); ; {
		token, err := tokens.Token()
		if err != nil {
			return words.String()
		}
		if word, ok := token.(string); ok {
			words.WriteString(word + "\n")
		}
	}
}
