package places_test

import (
	"testing"

	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/review"
	"github.com/bailey-forge/bailey/places/tasks"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

const commentLimit = 5000

// claimed is how many comments a record only says that it follows. The long form writes them all.
var claimed = proof.Pick(commentLimit-1, 0)

func TestAPlaceWithAllItsCommentsCanStillBeDecided(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"README.md": "text\n"}, nil)
	f.propose("work")
	reviewer := f.as("reviewer")
	_, err := f.Amend(f.ctx, reviewer, "work", func(p *places.Place) (places.Operation, error) {
		p.Comments = claimed
		return places.Operation{Kind: places.KindComment}, nil
	})
	f.must(err)
	var last review.CommentView
	for range commentLimit - claimed {
		last, err = review.AddComment(f.ctx, f.Store, reviewer, "work", "", places.Comment{Text: "A remark."})
		f.must(err)
	}
	const full = "5000 comments already, which is the limit\nhint: "
	_, err = review.AddComment(f.ctx, f.Store, reviewer, "work", "", places.Comment{Text: "One more."})
	f.refused(err, full)
	_, err = review.Submit(f.ctx, f.Store, reviewer, "work", review.Verdict{Approves: true, Text: "One more."})
	f.refused(err, full)

	_, err = review.AddComment(f.ctx, f.Store, reviewer, "work", "", last.Comment) // as after a crash
	f.must(err)
	_, err = review.Resolve(f.ctx, f.Store, reviewer, "work", last.ID, true)
	f.must(err)
	f.push("agent-1", "work", f.place("work").Head, files{"work": "better\n"})
	_, err = f.Discard(f.ctx, f.as("admin"), "work", "", "")
	f.must(err)
	_, err = f.Restore(f.ctx, f.as("admin"), "work")
	f.must(err)
	_, err = review.Submit(f.ctx, f.Store, reviewer, "work", review.Verdict{Approves: true})
	f.must(err)
	f.must(f.promote("work", places.Promotion{}))
	if p, kept := f.place("work"), len(f.detail("work").Comments); p.State != places.Promoted || p.Comments != commentLimit || kept != commentLimit-claimed {
		t.Errorf("the Place is %s, counts %d comments and has %d", p.State, p.Comments, kept)
	}
}

func TestATaskWithAllItsCommentsCanStillBeClosed(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"README.md": "text\n"}, nil)
	admin := f.as("admin")
	task, err := f.Tasks.Open(f.ctx, admin, tasks.Draft{Title: "Work"})
	f.must(err)
	f.countComments(task.ID)
	for range commentLimit - claimed {
		_, err = f.Tasks.Comment(f.ctx, admin, task.ID, tasks.Operation{Text: "A remark."})
		f.must(err)
	}
	_, err = f.Tasks.Comment(f.ctx, admin, task.ID, tasks.Operation{Text: "One more."})
	f.refused(err, "5000 comments already, which is the limit\nhint: ")

	task, err = f.Tasks.Close(f.ctx, admin, task.ID)
	f.must(err)
	_, kept, err := f.Tasks.Thread(task)
	if f.must(err); task.State != tasks.Closed || task.Comments != commentLimit || len(kept) != commentLimit-claimed {
		t.Errorf("the task is %s, counts %d comments and has %d", task.State, task.Comments, len(kept))
	}
}

// countComments repeats a new task's record, with another count.
func (f *fixture) countComments(id string) {
	u := refs.Update{Ref: refs.Hidden + "tasks/" + id}
	u.Old = f.Repo.Snapshot().Get(u.Ref)
	ops, err := tasks.OperationsOf(f.Repo, refs.Update{Ref: u.Ref, New: u.Old})
	f.must(err)
	op := ops[0]
	op.Previous, op.Task.Comments = u.Old, claimed
	message, err := refs.RecordMessage("Task", op)
	f.must(err)
	objects := f.Repo.NewQuarantine()
	defer objects.Close()
	u.New, err = objects.PutCommit(refs.ForgeSigner(f.key), object.Commit{Tree: object.EmptyTree, Parents: []object.ID{u.Old}, Message: message})
	f.must(err)
	_, err = f.Jailer.Admit(f.ctx, refs.Transaction{Kind: "task-" + op.Kind, Actor: op.Actor, Updates: []refs.Update{u}, Objects: objects})
	f.must(err)
}
