package peering

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/disk"
	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs"
)

const (
	storedFile    = "home.json"
	storedVersion = 1
)

// stored is what a follower keeps of its home's that no ledger holds.
type stored struct {
	Version  int             `json:"version"`
	Stamp    uint32          `json:"stamp,omitempty"`
	Verdicts []jailer.Record `json:"verdicts,omitempty"`
	Fork     *refs.Fork      `json:"fork,omitempty"`
}

// Status is how a follower stands.
type Status struct {
	Synced time.Time
	Fault  fault.Stored
	Fork   *refs.Fork // which has stopped the sync
	// Verdicts are the latest of this forge's pushes and other work that the home held or refused, newest first.
	Verdicts []jailer.Record
}

// Status does not wait for a sync that is under way.
func (f *Follower) Status() Status {
	f.mu.Lock()
	defer f.mu.Unlock()
	return Status{Synced: f.synced, Fault: fault.Store(f.fault), Fork: f.stored.Fork, Verdicts: f.stored.Verdicts}
}

func (f *Follower) stamp() uint32 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.stored.Stamp
}

func (f *Follower) load() error {
	for entry, err := range f.Git.EntriesAfter(0, f.Git.Snapshot()) {
		if err != nil {
			return err
		}
		if entry.Synced != nil {
			f.synced = entry.Time
			break
		}
	}
	data, err := os.ReadFile(f.Git.PrivateDir(storedFile))
	if err == nil {
		err = refs.DecodeVersioned(data, storedVersion, &f.stored)
	}
	if f.stored.Fork != nil {
		f.fault = f.explain(f.stored.Fork)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: %w", f.Git.PrivateDir(storedFile), err)
	}
	return nil
}

// change is for whoever has the turn.
func (f *Follower) change(edit func(*stored)) error {
	next := f.stored
	next.Version = storedVersion
	edit(&next)
	data, err := json.Marshal(next)
	if err == nil {
		err = durable.WriteFile(f.Git.PrivateDir(storedFile), data)
	}
	if err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.stored = next
	f.Announce()
	return nil
}

func (f *Follower) keepVerdicts(answer reply) error {
	if answer.Stamp == f.stamp() {
		return nil
	}
	names, verdicts := f.Git.Snapshot().Home().NameMap, answer.Verdicts[:min(len(answer.Verdicts), maxVerdicts)]
	for i := range verdicts {
		v := &verdicts[i]
		v.Actor, v.DecidedBy = names.Actor(v.Actor), names.Name(v.DecidedBy)
		for j, u := range v.Updates {
			v.Updates[j].Ref = refs.Heads + names.Place(strings.TrimPrefix(u.Ref, refs.Heads))
		}
	}
	return f.change(func(s *stored) { s.Stamp, s.Verdicts = answer.Stamp, verdicts })
}

// note records how a sync ended, and returns what to tell whoever asked for it.
func (f *Follower) note(err error, reset bool) error {
	fork, forked := errors.AsType[*refs.Fork](err)
	switch {
	case forked && fork != f.stored.Fork:
		// The proof has a file of its own, so that it outlasts a reset.
		proof := durable.WriteFile(f.Git.PrivateDir(fmt.Sprintf("fork-%d-%d.txt", fork.Seq, time.Now().Unix())), []byte(fork.Ours+"\n"+fork.Theirs))
		err = errors.Join(f.explain(fork), proof, f.change(func(s *stored) { s.Fork = fork }))
	case forked:
		err = f.explain(fork)
	case reset && err == nil:
		err = f.change(func(s *stored) { s.Fork = nil })
	}
	shown := err
	if err != nil && fault.KindOf(err) == fault.Internal {
		if shown = disk.Explain(err); shown == nil {
			shown = errors.New("the sync failed, and this forge's log has the cause")
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if fmt.Sprint(shown) != fmt.Sprint(f.fault) {
		f.Log.Warn("the state of a sync has changed", "fault", err)
		f.Announce()
	}
	if f.fault = shown; err == nil {
		f.synced = time.Now().UTC()
	}
	return err
}

func (f *Follower) explain(fork *refs.Fork) error {
	return fault.New(fault.Conflict, "syncing with %s has stopped, because %v", f.Git.Snapshot().Home().Peer, fork).
		Hint("both are kept as proof, which `repo show` gives to an admin, who can go on from this copy with `repo adopt {repo} --yes`, or take the home's with `repo sync {repo} --reset`")
}
