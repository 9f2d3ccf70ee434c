package memory

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/memory/internal/record"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

func seeded(t *testing.T) *world {
	t.Parallel()
	w := newWorld(t)
	w.push(w.admin, "main", change{"Start", map[string]string{"README.md": "# Demo\n"}})
	return w
}

func TestAPromotionTrustsOnlyWhatWasShown(t *testing.T) {
	w := seeded(t)
	w.push(w.agent, "work", change{"Work", map[string]string{"a.txt": "a\n"}})
	shown, unseen := w.add(w.agent, Draft{Text: "seen", Place: "work"}), w.add(w.agent, Draft{Text: "slipped in", Place: "work"})
	must(w.queue.Promote(t.Context(), w.admin, "work", places.Promotion{Episodes: []string{shown}}))
	for id, want := range map[string]string{shown: "promoted", unseen: "proposed"} {
		if e := must(w.Show(t.Context(), id)); e.Trust != want {
			t.Errorf("%q is %s", e.Text, e.Trust)
		}
	}
}

func TestAPeersMaintainerIsNotTrusted(t *testing.T) {
	w := seeded(t)
	if e := must(w.Show(t.Context(), w.add(caller("admin@peer", false), Draft{Text: "from afar"}))); e.Trust != "proposed" {
		t.Errorf("it is %s", e.Trust)
	}
}

func TestAFloodDoesNotCrowdOutWhatWasReviewed(t *testing.T) {
	w := seeded(t)
	reviewed := w.add(w.admin, Draft{Text: "Before a deploy, the database is migrated by hand."})
	w.importAll(w.agent, slices.Repeat([]Draft{{Text: "deploy the database, deploy it"}}, 250))
	if got := w.recall("deploy database", 10); got[0] != reviewed {
		t.Errorf("the reviewed episode is at %d", slices.Index(got, reviewed))
	}
}

func TestBetterMatchesDoNotHideTheBestReviewedNote(t *testing.T) {
	w := seeded(t)
	reviewed := w.add(w.admin, Draft{Text: "Never deploy on a Friday."})
	w.importAll(w.agent, slices.Repeat([]Draft{{Text: "deploy the staging database quickly"}}, 30))
	if got := w.recall("deploy staging database quickly", 10); len(got) != 10 || !slices.Contains(got, reviewed) {
		t.Errorf("recalled %v, without %s", got, reviewed)
	}
}

func TestAnAgentDoesNotSupersedeAReviewersReason(t *testing.T) {
	w := seeded(t)
	w.push(w.agent, "work", change{"Work", map[string]string{"a.txt": "a\n"}})
	must(w.config.Places.Discard(t.Context(), w.admin, "work", "too slow", ""))
	verdict := w.recall("slow", 1)[0]
	for _, c := range []struct {
		by   identity.Principal
		want string
	}{{w.agent, Current}, {w.admin, Superseded}} {
		w.add(c.by, Draft{Text: "It is fast now.", Supersedes: verdict})
		if e := must(w.Show(t.Context(), verdict)); e.Status != c.want {
			t.Errorf("after a note by %s it is %s", c.by.Name, e.Status)
		}
	}
}

func (w *world) wantStatus(want string, ids ...string) {
	w.t.Helper()
	for range 2 {
		for _, id := range ids {
			if e := must(w.Show(w.t.Context(), id)); e.Status != want {
				w.t.Errorf("%q is %s, not %s", e.Text, e.Status, want)
			}
		}
		must(w.Rebuild(w.t.Context()))
	}
}

func TestOnlyAReviewedEpisodeSupersedesAPromotedOne(t *testing.T) {
	w := seeded(t)
	a := w.add(w.admin, Draft{Text: "a"})
	b := w.add(w.agent, Draft{Text: "b", Supersedes: a})
	c := w.add(w.admin, Draft{Text: "c", Supersedes: b})
	w.wantStatus(Current, a, c)
	d := w.add(w.admin, Draft{Text: "d", Supersedes: c})
	e := w.add(w.admin, Draft{Text: "e", Supersedes: d})
	must(w.Forget(t.Context(), w.admin, d))
	w.wantStatus(Superseded, b, c)
	w.wantStatus(Current, a, e)
	must(w.Forget(t.Context(), w.agent, b))
	w.wantStatus(Current, a, e)
}

func TestAPromotionCountsForANoteOnlyUntilThatIsForgotten(t *testing.T) {
	w := seeded(t)
	w.push(w.agent, "work", change{"Work", map[string]string{"a.txt": "a\n"}})
	chain := func() (first, middle string) {
		first = w.add(w.admin, Draft{Text: "a"})
		middle = w.add(w.agent, Draft{Text: "b", Supersedes: first, Place: "work"})
		w.add(w.admin, Draft{Text: "c", Supersedes: middle})
		return first, middle
	}
	standing, early := chain()
	retired, late := chain()
	must(w.Forget(t.Context(), w.agent, early))
	must(w.queue.Promote(t.Context(), w.admin, "work", places.Promotion{}))
	must(w.Forget(t.Context(), w.admin, late))
	w.wantStatus(Current, standing)
	w.wantStatus(Superseded, retired)
}

func TestAPromotionSupersedesTheDiscardsOfItsPlace(t *testing.T) {
	w := seeded(t)
	w.push(w.agent, "work", change{"Work", map[string]string{"a.txt": "a\n"}})
	for _, reason := range []string{"too slow", "still slow"} {
		must(w.config.Places.Discard(t.Context(), w.admin, "work", reason, ""))
		must(w.config.Places.Restore(t.Context(), w.admin, "work"))
	}
	discards := w.recall("slow", 10)
	w.wantStatus(Superseded, discards[0], discards[1])
	must(w.queue.Promote(t.Context(), w.admin, "work", places.Promotion{}))
	w.wantStatus(Superseded, discards...)
	if e := must(w.Show(t.Context(), must(w.Show(t.Context(), discards[0])).SupersededBy)); e.Kind != "promotion" || e.Reason != "" {
		t.Errorf("it is superseded by %+v", e)
	}
}

func TestASuccessorDoesNotNameWhatWasForgotten(t *testing.T) {
	w := seeded(t)
	old := w.add(w.admin, Draft{Text: "first"})
	successor := w.add(w.admin, Draft{Text: "second", Supersedes: old})
	if e := must(w.Show(t.Context(), successor)); e.Supersedes != old {
		t.Errorf("it supersedes %q", e.Supersedes)
	}
	must(w.Forget(t.Context(), w.admin, old))
	if e := must(w.Show(t.Context(), successor)); e.Supersedes != "" {
		t.Errorf("it still supersedes %s", e.Supersedes)
	}
}

func TestTheBestMatchIsKeptAmongTrustedOnes(t *testing.T) {
	w := seeded(t)
	w.importAll(w.admin, slices.Repeat([]Draft{{Text: "The cache is cleared nightly."}}, 20))
	own := w.add(w.agent, Draft{Text: "The cache is cleared."})
	if got := w.recall("cache cleared", 5); got[4] != own {
		t.Errorf("the best match is at %d", slices.Index(got, own))
	}
}

func TestConcurrentQueriesWriteEachOutcomeOnce(t *testing.T) {
	w := seeded(t)
	w.push(w.agent, "work", change{"Work", map[string]string{"a.txt": "a\n"}})
	must(w.config.Places.Discard(t.Context(), w.admin, "work", "too slow", ""))
	before := w.config.Repo.Snapshot().Seq()
	var askers sync.WaitGroup
	for range 8 {
		askers.Go(func() {
			if got := w.recall("slow", 10); len(got) != 1 {
				t.Errorf("recalled %v", got)
			}
		})
	}
	askers.Wait()
	if added := w.config.Repo.Snapshot().Seq() - before; added != 1 {
		t.Errorf("the ledger gained %d entries", added)
	}
}

func TestARewrittenChainIsIndexedAnew(t *testing.T) {
	w := seeded(t)
	w.add(w.admin, Draft{Text: "an erased fact"})
	kept := w.add(w.admin, Draft{Text: "a kept fact"})
	if got := w.recall("fact", 10); len(got) != 2 {
		t.Fatalf("recalled %v", got)
	}
	repo := w.config.Repo
	at, objects := repo.Snapshot(), repo.NewQuarantine()
	defer objects.Close()
	tip := must(must(record.Read(repo, at.Get(record.Ref))).Put(objects, forge, at.RepoID(), object.ID{}))
	must(w.config.Jailer.Admit(t.Context(), refs.Transaction{Kind: "purge", Actor: w.admin.Actor, Objects: objects,
		Updates: []refs.Update{{Ref: record.Ref, Old: at.Get(record.Ref), New: tip}}}))
	if got := w.recall("fact", 10); !slices.Equal(got, []string{kept}) {
		t.Errorf("recalled %v", got)
	}
}

func TestAnErasureTakesEveryRecordWithThatID(t *testing.T) {
	w := seeded(t)
	id, repo := w.add(w.admin, Draft{Text: "an erased fact"}), w.config.Repo
	at, objects := repo.Snapshot(), repo.NewQuarantine()
	defer objects.Close()
	first := at.Get(record.Ref)
	again := must(must(record.Read(repo, first)).Put(objects, forge, at.RepoID(), first))
	must(w.config.Jailer.Admit(t.Context(), refs.Transaction{Kind: "memory", Actor: w.agent.Actor, Objects: objects,
		Updates: []refs.Update{{Ref: record.Ref, Old: first, New: again}}}))
	if erased := must(w.Erasure(t.Context(), id)).Messages; erased[first] == "" || erased[again] == "" {
		t.Errorf("it erases only %v", erased)
	}
}

// The index is fed a little at a time here, and all at once by a rebuild.
func TestARebuildGivesTheSameAnswers(t *testing.T) {
	w, random := seeded(t), rand.New(rand.NewPCG(1, 2))
	vocabulary := strings.Fields("cache token retry queue parser limit socket ledger")
	phrase := func() (s string) {
		for range 1 + random.IntN(4) {
			s += vocabulary[random.IntN(len(vocabulary))] + " "
		}
		return s
	}
	answers := func() (all []any) {
		ctx := t.Context()
		for _, word := range vocabulary {
			all = append(all, must(w.Recall(ctx, word+" cache", 5, "")), must(w.Files(ctx, word, 5)), must(w.Search(ctx, word, 10)))
		}
		return append(all, must(w.Related(ctx, "actor:agent-1", 3, 100)), must(w.List(ctx, Filter{Limit: 100})))
	}
	for i := range 12 {
		branch, path := fmt.Sprint("work-", i), fmt.Sprintf("file-%d.txt", i%5)
		w.push(w.agent, branch, change{phrase(), map[string]string{path: fmt.Sprintln(phrase(), i), fmt.Sprintf("file-%d.txt", (i+2)%5): ""}})
		id := w.add(w.agent, Draft{Text: phrase(), Thread: fmt.Sprint(i % 2), Place: branch, Cite: []string{path + ":1"}})
		switch i % 4 {
		case 0, 1:
			must(w.queue.Promote(t.Context(), w.admin, branch, places.Promotion{Squash: i%4 == 0}))
		case 2:
			must(w.config.Places.Discard(t.Context(), w.admin, branch, phrase(), ""))
		case 3:
			must(w.Forget(t.Context(), w.agent, id))
		}
		must(w.Search(t.Context(), "cache", 1))
	}
	before := answers()
	if s := must(w.Rebuild(t.Context())); s.Behind != 0 {
		t.Errorf("after the rebuild: %+v", s)
	}
	for i, after := range answers() {
		if !reflect.DeepEqual(before[i], after) {
			t.Errorf("answer %d was\n%+v\nand is\n%+v", i, before[i], after)
		}
	}
}

func TestAnImportOfSeveralPacksArrivesWhole(t *testing.T) {
	w := seeded(t)
	ids := w.importAll(w.admin, slices.Repeat([]Draft{{Text: "a"}}, recordsPerPack+1))
	link := w.config.Repo.Snapshot().Get(record.Ref)
	for i, id := range slices.Backward(ids) {
		if r := must(record.Read(w.config.Repo, link)); r.ID != id {
			t.Fatalf("episode %d is %s, not %s", i, r.ID, id)
		}
		link = must(object.ReadCommit(w.config.Repo, link)).FirstParent()
	}
}

func TestAnImportNamesTheLineAndTheCause(t *testing.T) {
	t.Parallel()
	for line, cause := range map[string]string{
		`{"txt": "a"}`:               `"text" is missing`,
		`{"text": "a", "thread": 1}`: `"thread" must be a string`,
		"{\"text\": \"a\"}\r{}":      "carriage return",
		`["a"]`:                      "not a JSON object",
		`{"text": "a"} {}`:           "not valid JSON",
		`{"text": " "}`:              "empty",
		`{"text": "\u0000"}`:         "not UTF-8",
		"{\"text\": \"caf\xe9\"}":    "not UTF-8",
		`{"text": "` + strings.Repeat("a", maxTextBytes+1) + `"}`: "too large",
	} {
		_, err := parseImport(identity.Principal{}, "{\"text\": \"fine\"}\r\n\r\n"+line)
		if err == nil || !strings.HasPrefix(err.Error(), "line 3: ") || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.40s: %v", line, err)
		}
	}
}

func FuzzInput(f *testing.F) {
	for _, seed := range []string{`{"text": "a", "thread": "b"}`, "a.go:1-2", "a:99999999999999999999", "../a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		if _, err := parseImport(identity.Principal{}, typed); err != nil && fault.KindOf(err) == fault.Internal {
			t.Errorf("the import gave no cause: %v", err)
		}
		if s, err := parseSpan(typed); err == nil && (s.to < s.from || slices.Contains(strings.Split(s.path, "/"), "..")) {
			t.Errorf("accepted %+v", s)
		}
	})
}
