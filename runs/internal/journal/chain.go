package journal

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// Chain is the writing end of one run's records. Whoever uses its fields or appends must lock it.
type Chain struct {
	sync.Mutex
	Repo    *Repo
	Last    Record        // before a fork's first record, the step that it continues
	Replay  *Replay       // if set, it is kept up to date
	Receipt *refs.Receipt // set while a peer's record is taken

	begun []CutOffStep // the steps that have no record yet

	waking  sync.Mutex
	changed chan struct{} // nil while nobody waits
	news    time.Time     // of the latest Notify
}

// Changed is closed by the next [Chain.Notify].
func (c *Chain) Changed() <-chan struct{} {
	c.waking.Lock()
	defer c.waking.Unlock()
	if c.changed == nil {
		c.changed = make(chan struct{})
	}
	return c.changed
}

// Notify says that there is news of the run, on record or not. It needs no lock.
func (c *Chain) Notify() {
	c.waking.Lock()
	defer c.waking.Unlock()
	if c.news = time.Now(); c.changed != nil {
		close(c.changed)
		c.changed = nil
	}
	c.Repo.Announce()
}

// LastNews is when [Chain.Notify] was last called.
func (c *Chain) LastNews() time.Time {
	c.waking.Lock()
	defer c.waking.Unlock()
	return c.news.UTC()
}

// Next drafts a record that changes nothing.
func (c *Chain) Next(kind string, by refs.Actor) Record {
	return Record{Kind: kind, By: by, Files: c.Last.Files, Head: c.Last.Head, Run: c.Last.Run}
}

// Append signs a record and has the Jailer admit it. objects may be nil.
// texts are those of its words that have not been masked, beside an event's.
func (c *Chain) Append(ctx context.Context, signer refs.Signer, objects *refs.Quarantine, r Record, texts ...jailer.Text) (err error) {
	repo := c.Repo
	if objects == nil {
		objects = repo.Git.NewQuarantine()
		defer objects.Close()
	}
	at := repo.Git.Snapshot()
	r.Version, r.Repo, r.Previous, r.Time = RecordVersion, at.RepoID(), c.Last.ID, cmp.Or(r.Time, time.Now().UTC())
	if r.Run.State.Finished() && len(c.begun) > 0 {
		r.Run.CutOff = slices.Clone(c.begun)
	}
	commit := object.Commit{Tree: r.Files, Parents: []object.ID{r.Previous}}
	if r.Head != c.Last.Head {
		commit.Parents = append(commit.Parents, r.Head)
	}
	attached, err := Attach(r, objects, signer)
	if err != nil {
		return err
	}
	if commit.Parents = append(commit.Parents, attached); r.Step != nil {
		commit.Parents = append(commit.Parents, r.Step.Git)
	}
	if commit.Message, err = refs.RecordMessage(r.subject(), r); err != nil {
		return err
	}
	if r.ID, err = objects.PutCommit(signer, commit); err != nil {
		return err
	}
	updates := []refs.Update{{Ref: RefPrefix + r.Run.ID, Old: r.Previous, New: r.ID}}
	if r.Kind == KindStart {
		updates[0].Old = object.ID{}
	}
	if mark := ActivePrefix + r.Run.ID; r.Run.State.Finished() {
		updates = append(updates, refs.Update{Ref: mark, Old: at.Get(mark)})
	} else if at.Get(mark).IsZero() {
		updates = append(updates, refs.Update{Ref: mark, New: r.ID})
	}
	if r.Event != nil {
		texts = append(texts, jailer.Text{What: "event's data", Value: r.Event.Data}, jailer.Text{What: "event's name", Value: r.Event.Name})
	}
	if _, err = repo.Jailer.Admit(ctx, refs.Transaction{Kind: r.Kind, Actor: r.By, Updates: updates, Objects: objects, Receipt: c.Receipt}, texts...); err != nil {
		return err
	}
	if r.Step != nil {
		c.forget(r.Step.StepKey)
	}
	if c.Last = r; c.Replay != nil {
		c.Replay.add(r)
	}
	return nil
}

// Attach keeps the blobs that a record names reachable, since its own tree is the run's files and nothing else.
func Attach(r Record, objects *refs.Quarantine, signer refs.Signer) (object.ID, error) {
	step := cmp.Or(r.Step, &Step{})
	turn := cmp.Or(step.Turn, &Turn{})
	blob := func(name string, id object.ID) object.Entry {
		return object.Entry{Name: name, Node: object.Node{Mode: object.ModeFile, ID: id}}
	}
	entries := slices.DeleteFunc([]object.Entry{blob("log", r.Log), blob("stdout", step.Stdout), blob("stderr", step.Stderr),
		blob("conversation", turn.Conversation), blob("transcript", turn.Transcript), blob("from-setup", r.Run.FromSetup)},
		func(e object.Entry) bool { return e.ID.IsZero() })
	if len(entries) == 0 {
		return object.ID{}, nil
	}
	return objects.PutCommit(signer, object.Commit{Tree: objects.Put(object.KindTree, object.EncodeTree(entries)), Message: "Output of run " + r.Run.ID + "\n"})
}

func (r Record) subject() string {
	what := string(r.Run.State)
	if r.Step != nil {
		what = string(r.Step.Kind) + " " + r.Step.Name
	} else if r.Event != nil {
		what = "event " + r.Event.Name
	}
	return "Run " + r.Run.ID + ": " + what
}
