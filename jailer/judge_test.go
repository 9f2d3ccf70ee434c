package jailer

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

func holdWhen(condition string) string {
	return "protected: [release/*]\nrules: [{name: own, verdict: hold, when: '" + condition + "'}]\n"
}

func TestSubmoduleIsNoSourceOfARename(t *testing.T) {
	t.Parallel()
	c := newFixture(t, "max_file_size: 100\n")
	for content, rule := range map[string]string{token: ruleSecret, strings.Repeat("x", 101): ruleFileSize} {
		linked := c.after(c.trunk, files{"module": submoduleOf + content})
		c.expect(c.judge(agent, "work", linked))
		c.expect(c.judge(agent, "work", c.after(linked, files{"file": content})), rule)
	}
}

func TestEmptyFoldersAreJudged(t *testing.T) {
	t.Parallel()
	c := newFixture(t, "")
	c.expect(c.judge(agent, "work", c.after(c.trunk, files{"a/b": emptyFolder})))
	c.expect(c.judge(agent, "work", c.after(c.trunk, files{"a/" + token: emptyFolder})), ruleSecret)
	c.expect(c.judge(agent, "work", c.after(c.trunk, files{"a/.git": emptyFolder})), ruleMalformed)
	c.expect(c.judge(agent, "work", c.after(c.trunk, files{".bailey/policy.yaml": emptyFolder})), ruleInvalidPolicy, ruleSensitivePath)
}

func TestReleaseCoversTheOutcomeAndNotTheWayThere(t *testing.T) {
	t.Parallel()
	c := newFixture(t, "")
	reviewed := files{workflow: "run: make test\n"}
	halfway := c.after(c.trunk, files{workflow: "run: make deploy\n"})
	head := c.after(halfway, reviewed)
	waiver := c.release(c.judge(agent, "work", head))

	c.expect(c.judge(agent, "work", halfway, waiver), ruleSensitivePath)
	c.expect(c.judge(agent, "work", c.after(c.trunk, reviewed), waiver))
	c.expect(c.promotion(head, reviewed, false, waiver))
	c.expect(c.promotion(head, reviewed, true, waiver))
	c.expect(c.promotion(head, reviewed, true), ruleSensitivePath)
}

func TestWaiverDoesNotExcuseALaterForcePush(t *testing.T) {
	t.Parallel()
	c := newFixture(t, "rules: [{name: no-force, actors: agents, when: forced}, {name: any, actors: agents, when: 'branch == \"work\"', verdict: hold}]\n")
	first := c.after(c.trunk, files{"a": "1\n"})
	released := c.release(c.judge(agent, "work", first))
	second := c.after(first, files{"a": "1\n", "b": "2\n"})
	c.admit(c.judge(maintainer, "work", second, released), "")
	c.expect(c.judge(agent, "work", first, released, Waiver{Trunk: c.trunk, Old: first, New: second, Maintainer: "admin"}), "no-force")
}

func TestPushesAndPromotionMeasureAlike(t *testing.T) {
	t.Parallel()
	c := newFixture(t, holdWhen("commits > 2 || files_changed > 1"))
	first := c.after(c.trunk, files{"draft": "1\n"})
	c.admit(c.expect(c.judge(agent, "work", first)), "")
	final := files{"final": "2\n"}
	second := c.after(first, final)
	c.admit(c.expect(c.judge(agent, "work", second)), "")
	c.expect(c.promotion(second, final, false))
	c.expect(c.promotion(second, final, true))
	c.expect(c.judge(agent, "work", c.after(second, files{"final": "3\n"})), "own")
}

func TestProtectedBranchIsNotHeldAgain(t *testing.T) {
	t.Parallel()
	c := newFixture(t, holdWhen("lines_added > 2"))
	large := files{"a": "1\n2\n3\n"}
	first := c.after(c.trunk, large)
	c.release(c.judge(maintainer, "release/1", first))
	c.expect(c.judge(maintainer, "release/1", c.after(first, large.with(files{"b": "1\n"}))))
	c.expect(c.judge(maintainer, "release/1", c.after(first, files{"a": "1\n2\n3\n4\n5\n6\n"})), "own")
}

func TestLongReportCountsWhatItLeavesOut(t *testing.T) {
	t.Parallel()
	c := newFixture(t, "")
	many := files{}
	for i := range maxFindingsPerRule + 7 {
		many[fmt.Sprintf(".github/workflows/%03d", i)] = token
	}
	findings := c.judge(agent, "work", c.after(c.trunk, many)).Findings
	if len(findings) != 2*maxFindingsPerRule+2 || findings[maxFindingsPerRule-1].Path != ".github/workflows/099" {
		t.Fatalf("got %d findings: %v", len(findings), findings)
	}
	for _, f := range findings[2*maxFindingsPerRule:] {
		if !strings.HasPrefix(f.Message, "7 more") {
			t.Error(f)
		}
	}
}

func TestSecretAtTheEdgeOfAScanWindow(t *testing.T) {
	t.Parallel()
	c := newFixture(t, "max_file_size: 20MB\n")
	lines := scanWindow/16 - 1
	content := strings.Repeat("...............\n", lines) + token + "\n"
	judged := c.expect(c.judge(agent, "work", c.after(c.trunk, files{"large": content})), ruleSecret)
	if line := judged.Findings[0].Line; line != lines+1 {
		t.Errorf("found on line %d, want %d", line, lines+1)
	}
}

func TestVerdictDoesNotOutliveItsPolicy(t *testing.T) {
	t.Parallel()
	c := newFixture(t, "")
	work := c.after(c.trunk, files{"a": "1\n"})
	early, late := c.judge(agent, "early", work), c.judge(agent, "late", work)
	moved := c.after(c.trunk, files{"b": "1\n"})
	c.admit(c.judge(maintainer, "main", moved), "")
	c.admit(early, "")
	c.admit(c.judge(maintainer, "main", c.after(moved, files{".bailey/policy.yaml": "max_file_size: 1KB\n"})), "")
	if _, err := c.Commit(t.Context(), late, refs.Transaction{}); !errors.Is(err, refs.ErrStale) {
		t.Fatal(err)
	}
}

func TestCallersAssumptionsCount(t *testing.T) {
	t.Parallel()
	c := newFixture(t, "")
	tx := refs.Transaction{Kind: "comment", Assumes: map[string]object.ID{refs.Heads + "work": {}}}
	must(c.Admit(t.Context(), tx))
	c.pushed("work")
	if _, err := c.Admit(t.Context(), tx); !errors.Is(err, refs.ErrStale) {
		t.Fatal(err)
	}
}

func TestOnlyWhatWasJudgedAndPromotedEnters(t *testing.T) {
	t.Parallel()
	c := newFixture(t, "")
	work := c.after(c.trunk, files{"a": "1\n"})
	seq, refused := c.repo.Snapshot().Seq(), c.judge(agent, "main", work)
	refused.Release()
	_, discarded := c.Commit(t.Context(), refused, refs.Transaction{})
	_, smuggled := c.Commit(t.Context(), c.judge(agent, "work", work), refs.Transaction{Updates: []refs.Update{{Ref: refs.Tags + "v1", New: work}}})
	_, secret := c.Admit(t.Context(), refs.Transaction{}, Text{"comment", token})
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	_, unfinished := c.Judge(ended, refused.push)
	if discarded == nil || smuggled == nil || secret == nil || unfinished == nil || c.repo.Snapshot().Seq() != seq {
		t.Fatal(discarded, smuggled, secret, unfinished)
	}
	if strings.Contains(secret.Error(), token) {
		t.Error("the refusal repeats the secret")
	}
}

func TestARememberedScanHidesNoSecret(t *testing.T) {
	t.Parallel()
	c, filler := newFixture(t, ""), strings.Repeat("a line\n", minRememberedScan)
	clean := c.after(c.trunk, files{"file": filler})
	for range 2 {
		c.expect(c.judge(agent, "work", clean))
		c.expect(c.judge(agent, "work", c.after(c.trunk, files{"file": filler + token})), ruleSecret)
	}
}
