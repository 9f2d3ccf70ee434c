package places_test

import (
	"strings"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/internal/chain"
	"github.com/bailey-forge/bailey/places/review"
	"github.com/bailey-forge/bailey/places/tasks"
)

func TestAClaimIsRenewedByItsHolderAndKeepsOffTheirOtherRuns(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"README.md": "text\n"}, nil)
	task, err := f.Tasks.Open(f.ctx, f.as("admin"), tasks.Draft{Title: "Work"})
	f.must(err)
	claim := func(who string, lease time.Duration) error {
		_, err := f.Tasks.Claim(f.ctx, f.as(who), strings.ToUpper(task.ID), lease)
		return err
	}
	f.refused(claim("agent-1", 8*24*time.Hour), "limit of 7 days")
	f.must(claim("agent-1/first", time.Hour))
	f.refused(claim("agent-1/second", time.Hour), "claimed by agent-1")
	f.must(claim("agent-1/first", time.Nanosecond))
	f.must(claim("agent-2", time.Hour))
	f.refused(claim("agent-1/first", time.Hour), "claimed by agent-2")
}

func TestCommentsAreOrderedByTimeAndReadTheSameHoweverTheyWereTyped(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"README.md": "text\n"}, nil)
	f.propose("work")
	add := func(c places.Comment) error {
		_, err := review.AddComment(f.ctx, f.Store, f.as("reviewer"), "work", "", c)
		return err
	}
	replayed := places.Comment{ID: "replayed", Time: time.Now().Add(-time.Hour), Text: "One.\nTwo."}
	f.must(add(places.Comment{Text: "\ufeff\r\nOne.\r\nTwo.\r\n"}))
	f.must(add(replayed))
	f.must(add(replayed))
	f.refused(add(places.Comment{Text: strings.Repeat("x", chain.MaxTextBytes+1)}), "limit of 64 KiB")
	f.refused(add(places.Comment{Text: "Gr\xf6\xdfe"}), "not UTF-8")
	if got := f.detail("work").Comments; len(got) != 2 || got[0].ID != replayed.ID || got[1].Text != replayed.Text {
		t.Fatalf("the comments are %+v", got)
	}
}

func TestAFormerAssigneesPlaceLeavesTheTaskOpen(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"README.md": "text\n"}, nil)
	admin := f.as("admin")
	task, err := f.Tasks.Open(f.ctx, admin, tasks.Draft{Title: "Work"})
	f.must(err)
	for _, agent := range []string{"agent-1", "agent-2"} {
		_, err = f.Tasks.Assign(f.ctx, admin, task.ID, agent, 0)
		f.must(err)
		_, err = f.Create(f.ctx, f.as(agent), places.CreateOptions{Name: "by-" + agent, Task: task.ID})
		f.must(err)
		f.push(agent, "by-"+agent, f.trunk(), files{agent: "text\n"})
	}
	f.must(f.promote("by-agent-1", places.Promotion{}))
	task, err = f.Tasks.Find(task.ID)
	f.must(err)
	_, comments, err := f.Tasks.Thread(task)
	if f.must(err); task.State != tasks.Open || len(comments) != 1 || !strings.Contains(comments[0].Text, "passed to agent-2") {
		t.Fatalf("the task is %s, with the comments %+v", task.State, comments)
	}
	f.must(f.promote("by-agent-2", places.Promotion{}))
	if task, err = f.Tasks.Find(task.ID); err != nil || task.State != tasks.Closed {
		t.Errorf("the assignee's Place left it %s: %v", task.State, err)
	}
}
