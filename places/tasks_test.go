package places

import (
	"strings"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/places/internal/chain"
	"github.com/bailey-forge/bailey/places/tasks"
)

func TestAClaimIsRenewedByItsHolderAndKeepsOffTheirOtherRuns(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"README.md": "text\n"}, nil)
	task, err := f.Tasks.Open(f.ctx, f.as("admin").AtTasks(), tasks.Draft{Title: "Work"})
	f.must(err)
	claim := func(who string, lease time.Duration) error {
		_, err := f.Tasks.Claim(f.ctx, f.as(who).AtTasks(), strings.ToUpper(task.ID), lease)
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
	add := func(c Comment) error {
		_, err := f.Comment(f.ctx, f.as("reviewer"), "work", "", c)
		return err
	}
	replayed := Comment{ID: "replayed", Time: time.Now().Add(-time.Hour), Text: "One.\nTwo."}
	f.must(add(Comment{Text: "\ufeff\r\nOne.\r\nTwo.\r\n"}))
	f.must(add(replayed))
	f.must(add(replayed))
	f.refused(add(Comment{Text: strings.Repeat("x", chain.MaxTextBytes+1)}), "limit of 64 KiB")
	if got := f.detail("work").Remarks; len(got) != 2 || got[0].ID != replayed.ID || got[1].Text != replayed.Text {
		t.Fatalf("the comments are %+v", got)
	}
}
