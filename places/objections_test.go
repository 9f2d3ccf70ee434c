package places_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/review"
	"github.com/bailey-forge/bailey/refs/object"
)

func TestNoWayOfSayingNoLetsWorkLandUnattended(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"README.md": "text\n"}, nil)
	admin, heads := f.as("admin"), map[string]object.ID{}
	done := func(_ places.Place, err error) { f.must(err) }
	for _, name := range []string{"dismissed", "restored", "discarded"} {
		heads[name] = f.push("agent-1", name, f.trunk(), files{"docs/" + name: "text\n"})
	}
	for name, head := range maps.Clone(heads) { // one Place builds on each one's first commit, and one on its head
		heads[name+"-head"] = f.push("agent-1", name, head, files{"docs/later": "text\n"})
	}
	_, err := review.Submit(f.ctx, f.Store, f.as("reviewer"), "dismissed", review.Verdict{Text: "No."})
	f.must(err)
	done(review.Dismiss(f.ctx, f.Store, admin, "dismissed", "reviewer"))
	done(f.Discard(f.ctx, admin, "restored", "", ""))
	done(f.Restore(f.ctx, f.as("agent-1"), "restored"))
	done(f.Discard(f.ctx, admin, "discarded", "", ""))
	for name, head := range heads {
		f.push("agent-1", "on-"+name, head, files{"docs/more": "text\n"})
	}
	f.push("agent-2", "revoked", f.trunk(), files{"docs/revoked": "text\n"})
	f.demoted.Store("agent-2", true)

	// The oldest goes first, so the others have had their chance once this has landed.
	f.push("agent-1", "guide", f.trunk(), files{"docs/guide": "text\n"})
	f.push("admin", "main", f.trunk(), files{policy.Path: "promotion: {auto_paths: ['docs/**']}\n"})
	f.until("guide", func(p places.Place) bool { return p.State == places.Promoted })
	if landed, _ := f.List(places.Promoted, 10); len(landed) != 1 {
		t.Fatalf("these landed: %+v", landed)
	}
}

func TestAStarterMayNotApproveACopyOfTheirOwnWork(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{policy.Path: "promotion: {approvals: 1}\n"}, nil)
	f.push("starter", "work", f.trunk(), files{"a": "text\n"})
	_, err := f.Create(f.ctx, f.as("starter/run"), places.CreateOptions{Name: "fork", From: "work", Copied: true})
	f.must(err)
	_, err = review.Submit(f.ctx, f.Store, f.as("starter"), "fork", review.Verdict{Approves: true})
	f.must(err)
	f.refused(f.promote("fork", places.Promotion{}), "starter owns it")
}

func TestAFormerWritersApprovalIsNeitherShownNorSigned(t *testing.T) {
	f, _ := fixedFixture(t)
	_, err := review.Submit(f.ctx, f.Store, f.as("reviewer"), "fix", review.Verdict{Approves: true})
	f.must(err)
	f.demoted.Store("reviewer", true)
	if reviews := f.detail("fix").Place.Reviews; reviews[0].Lapsed || !reviews[1].Lapsed {
		t.Errorf("the reviews are %+v", reviews)
	}
	f.must(f.promote("fix", places.Promotion{}))
	landed, err := object.ReadCommit(f.Repo, f.trunk())
	if f.must(err); strings.Count(landed.Message, "Bailey-Approved-By") != 1 {
		t.Errorf("the commit says %q", landed.Message)
	}
}

func TestAnObjectionIsFoundHoweverOldItIs(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"README.md": "text\n"}, nil)
	discarded := f.push("agent-1", "discarded", f.trunk(), files{"docs/discarded": "text\n"})
	_, err := f.Discard(f.ctx, f.as("admin"), "discarded", "", "")
	f.must(err)
	// A forced push leaves this head behind, and the review that named it is gone.
	dismissed := f.push("agent-1", "dismissed", f.trunk(), files{"docs/dismissed": "text\n"})
	_, err = review.Submit(f.ctx, f.Store, f.as("reviewer"), "dismissed", review.Verdict{Text: "No."})
	f.must(err)
	_, err = review.Dismiss(f.ctx, f.Store, f.as("admin"), "dismissed", "reviewer")
	f.must(err)
	f.push("agent-1", "dismissed", f.trunk(), files{"docs/other": "text\n"})
	f.closeMany("younger", 150)
	f.push("agent-1", "on-discarded", discarded, files{"docs/more": "text\n"})
	f.push("agent-1", "on-dismissed", dismissed, files{"docs/more": "text\n"})
	f.push("admin", "main", f.trunk(), files{policy.Path: "promotion: {auto_paths: ['docs/**']}\n"})

	guides := 0
	f.inEachIndexState(func() {
		// The oldest goes first, so the others have had their chance once this has landed.
		guides++
		name := fmt.Sprint("guide", guides)
		f.push("agent-1", name, f.trunk(), files{"docs/" + name: "text\n"})
		f.until(name, func(p places.Place) bool { return p.State == places.Promoted })
		if landed, err := f.List(places.Promoted, 10); err != nil || len(landed) != guides {
			t.Fatalf("these landed: %+v: %v", landed, err)
		}
	})
}

func TestTheInboxDoesNotCountAFormerWritersApproval(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{policy.Path: "promotion: {approvals: 1}\n"}, nil)
	f.propose("work")
	_, err := review.Submit(f.ctx, f.Store, f.as("reviewer"), "work", review.Verdict{Approves: true})
	f.must(err)
	before := f.firstIsReady()
	f.demoted.Store("reviewer", true)
	if after := f.firstIsReady(); !before || after {
		t.Errorf("it is ready while its approver is a writer: %t; afterwards: %t", before, after)
	}
}
