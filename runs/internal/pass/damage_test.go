package pass_test

import (
	"testing"
	"time"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs"
	"github.com/bailey-forge/bailey/runs/internal/journal"
)

// besideDamage queues a run that the Manager does not know of, and a newer one whose record cannot be read.
func (f *forge) besideDamage() (id string) {
	r := must(f.start("work", runs.Run{})).Record
	must(f.Cancel(f.t.Context(), f.admin, r.Run.ID))
	r.Run.ID = journal.NewID(time.Now())
	objects := f.stored.Git.NewQuarantine()
	defer objects.Close()
	var updates []refs.Update
	for id, message := range map[string]string{r.Run.ID: must(refs.RecordMessage("Run", r)), journal.NewID(time.Now().Add(time.Hour)): "Run\n\n{\n"} {
		tip := must(objects.PutCommit(f.admin.Signer, object.Commit{Tree: r.Files, Message: message}))
		updates = append(updates, refs.Update{Ref: journal.RefPrefix + id, New: tip}, refs.Update{Ref: journal.ActivePrefix + id, New: tip})
	}
	must(f.stored.Jailer.Admit(f.t.Context(), refs.Transaction{Kind: r.Kind, Actor: r.By, Updates: updates, Objects: objects}))
	return r.Run.ID
}

func TestADamagedRunKeepsNoOtherFromResuming(t *testing.T) {
	t.Parallel()
	f := newForge(t, func(*shell) {})
	id := f.besideDamage()
	if err := f.Resume(); err != nil {
		t.Fatal(err)
	}
	f.runner.Begin()
	f.expect(id, runs.Succeeded)
}

func TestADamagedRunKeepsNoOtherFromBeingAbandoned(t *testing.T) {
	t.Parallel()
	f := newForge(t, nil)
	id := f.besideDamage()
	err := f.Abandon(t.Context(), func(string) bool { return false })
	if state := must(f.Get(id)).Run.State; err == nil || state != runs.Failed {
		t.Errorf("the sound run is %s, and the error is %v", state, err)
	}
}
