package jailer

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/sync/errgroup"
)

// hold stops a push in a quarantine of its own, since a held one takes its objects along.
func (c *fixture) hold(by Pusher, branch string) (Record, error) {
	c.objects = c.repo.NewQuarantine()
	defer c.objects.Close()
	return c.Pushes.Stop(c.judge(by, branch, c.after(c.trunk, files{workflow: branch})), "")
}

// fill adds ledger entries that are no pushes, many to a sync.
func (c *fixture) fill(entries int) {
	var group errgroup.Group
	group.SetLimit(512)
	for range entries {
		group.Go(func() error {
			_, err := c.Admit(c.t.Context(), refs.Transaction{Kind: "comment", Actor: agent.Actor})
			return err
		})
	}
	must(0, group.Wait())
}

func (c *fixture) pushed(id string) {
	c.admit(c.judge(agent, id, c.trunk), id)
}

func (c *fixture) expectList(verdict Verdict, limit int, want ...string) {
	c.t.Helper()
	var got []string
	for _, record := range must(c.Pushes.List(verdict, limit)) {
		got = append(got, record.ID)
	}
	if !slices.Equal(got, want) {
		c.t.Fatalf("listed %v, want %v", got, want)
	}
}

func (c *fixture) restart() { c.Jailer = must(New(c.repo, Config{})) }

func TestPushesAreFoundWhateverBecomesOfTheIndex(t *testing.T) {
	t.Parallel()
	c, other := newFixture(t, ""), newFixture(t, "")
	other.pushed("foreign")
	other.expectList("", 9, "foreign")
	c.pushed("first")
	c.fill(indexLag)
	c.pushed("second")
	path := c.repo.PrivateDir(indexFile)
	for _, mishap := range []func() error{
		func() error { return nil },
		func() error { return os.Remove(path) },
		func() error { return os.WriteFile(path, []byte(strings.Repeat("damaged", 9000)), 0o600) },
		func() error { // all but the two pages that have a checksum
			whole, sound := must(os.ReadFile(path)), 2*os.Getpagesize()
			return os.WriteFile(path, append(whole[:sound], strings.Repeat("\xff", len(whole)-sound)...), 0o600)
		},
		func() error { return os.Rename(other.repo.PrivateDir(indexFile), path) },
	} {
		must(0, mishap())
		c.expectList("", 9, "second", "first")
		c.expectList(Promoted, 1, "second")
		c.expectList(Held, 9)
		if record := must(c.Pushes.Get("first")); record.Verdict != Promoted || record.Updates[0].Ref != refs.Heads+"first" {
			t.Fatal(record)
		}
		for _, id := range []string{"", "foreign", "../first"} {
			if _, err := c.Pushes.Get(id); fault.KindOf(err) != fault.NotFound {
				t.Fatalf("%q: %v", id, err)
			}
		}
	}
}

// counter counts the objects that are read.
type counter struct {
	object.Source
	reads int
}

func (c *counter) Read(id object.ID) (object.Kind, []byte, error) {
	c.reads++
	return c.Source.Read(id)
}

func TestLookupsReadOnlyTheEndOfTheLedger(t *testing.T) {
	t.Parallel()
	c := newFixture(t, "")
	c.pushed("first")
	held := must(c.hold(agent, "held"))
	c.fill(4 * indexLag)
	ledger := &counter{Source: c.repo.Source}
	c.repo.Source = ledger
	for name, request := range map[string]func(){
		"start":   c.restart,
		"show":    func() { must(c.Pushes.Get("first")) },
		"unknown": func() { _, _ = c.Pushes.Get("unknown") },
		"list":    func() { c.expectList("", 50, held.ID, "first") },
	} {
		ledger.reads = 0
		if request(); ledger.reads == 0 || ledger.reads > indexLag+1 {
			t.Errorf("%s read %d entries", name, ledger.reads)
		}
	}
}

func TestHeldPushExpires(t *testing.T) {
	t.Parallel()
	c := newFixture(t, "")
	held := must(c.hold(agent, "work"))
	must(0, c.Pushes.Expire(held.Time.Add(DefaultHeldFor-time.Second)))
	c.expectList(Held, 9, held.ID)
	must(0, c.Pushes.Expire(held.Time.Add(DefaultHeldFor)))
	c.expectList(Discarded, 9, held.ID)
	if _, err := os.Stat(c.Pushes.store.objectsPath(held.ID)); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("its objects are still there: %v", err)
	}

	// With no scheduler, it still cannot be promoted late.
	held.ID, held.Time = "old", held.Time.Add(-DefaultHeldFor)
	must(0, c.Pushes.store.save(held))
	if _, err := c.Pushes.Decide("old", "admin", func(Record, *refs.Quarantine) error { return nil }); err == nil || !strings.Contains(err.Error(), "expired") {
		t.Fatal(err)
	}
}

func TestADamagedRecordHoldsUpNoOtherPush(t *testing.T) {
	t.Parallel()
	c := newFixture(t, "")
	waiting := must(c.hold(agent, "waiting"))
	overdue := func(id string, by time.Duration) Record {
		r := waiting
		r.ID, r.Time = id, r.Time.Add(-DefaultHeldFor-by)
		must(0, c.Pushes.store.save(r))
		return r
	}
	overdue("sound", time.Hour)
	must(0, os.WriteFile(c.Pushes.store.recordPath(overdue("damaged", 0).label()), []byte("{"), 0o600))

	if err := c.Pushes.Expire(time.Now()); !strings.Contains(fmt.Sprint(err), "push damaged") || c.Pushes.store.verdictOf("sound") != Discarded {
		t.Errorf("the sound push is %s, and expiry says %v", c.Pushes.store.verdictOf("sound"), err)
	}
	if _, err := c.Pushes.Discard(waiting.ID, "admin", ""); err != nil {
		t.Errorf("deciding another: %v", err)
	}
	if _, err := c.hold(agent, "more"); err != nil {
		t.Errorf("holding another: %v", err)
	}
}

func TestAPushThatCannotBeExpiredIsNotPromoted(t *testing.T) {
	t.Parallel()
	c := newFixture(t, "")
	held := must(c.hold(agent, "work"))
	c.Pushes.heldFor, held.Verdict = -time.Hour, Discarded
	must(0, os.Mkdir(c.Pushes.store.recordPath(held.label()), 0o700)) // where its next record belongs
	if _, err := c.Pushes.Decide(held.ID, "admin", func(Record, *refs.Quarantine) error { return nil }); err == nil {
		t.Error("it was promoted late")
	}
}

func TestRestartFinishesADecision(t *testing.T) {
	t.Parallel()
	c := newFixture(t, "")
	promoted, discarded, waiting := must(c.hold(agent, "a")), must(c.hold(agent, "b")), must(c.hold(agent, "c"))
	c.objects = c.repo.NewQuarantine()
	c.pushed(promoted.ID) // the ledger has it, and the record has not been updated
	path := c.Pushes.store.recordPath(discarded.label())
	hold := must(os.ReadFile(path))
	must(c.Pushes.Discard(discarded.ID, "admin", ""))
	must(0, errors.Join(os.WriteFile(path, hold, 0o600), os.Mkdir(c.Pushes.store.objectsPath(discarded.ID), 0o700)))

	c.restart()
	c.expectList(Promoted, 9, promoted.ID)
	c.expectList(Discarded, 9, discarded.ID)
	c.expectList(Held, 9, waiting.ID)
	if left := must(os.ReadDir(c.Pushes.store.dir)); len(left) != 4 {
		t.Errorf("want three records and one folder, got %v", left)
	}
}

func TestLimitsOnStoredPushes(t *testing.T) {
	t.Parallel()
	c := newFixture(t, "")
	held := must(c.hold(agent, "work"))
	if again := must(c.hold(agent, "work")); again.ID != held.ID {
		t.Error("the same push is held twice")
	}
	for i := range keptRecords + maxHeldPerActor - 1 {
		l := label{held.Time.UnixNano() + int64(i), fmt.Sprint(i), Discarded, actorTag(agent.Actor)}
		if i >= keptRecords {
			l.verdict = Held
		}
		must(0, os.WriteFile(c.Pushes.store.recordPath(l), []byte("{}"), 0o600))
	}
	c.restart()
	if _, err := c.hold(agent, "more"); fault.KindOf(err) != fault.Limit {
		t.Errorf("one more than the limit: %v", err)
	}
	must(c.hold(Pusher{Actor: refs.Actor{Name: "agent-2", Agent: true}}, "more"))
	must(c.hold(agent, "main"))
	if c.Pushes.store.verdictOf("0") != "" || c.Pushes.store.verdictOf("1") != Discarded || c.Pushes.store.verdictOf(held.ID) != Held {
		t.Error("not just the oldest decided push was forgotten")
	}
}

func TestNewerRecordIsRefused(t *testing.T) {
	t.Parallel()
	c := newFixture(t, "")
	held := must(c.hold(agent, "work"))
	must(0, os.WriteFile(c.Pushes.store.recordPath(held.label()), []byte(`{"version":3}`), 0o600))
	if _, err := c.Pushes.Get(held.ID); err == nil || !strings.Contains(err.Error(), "version 3") {
		t.Fatal(err)
	}
}

// BenchmarkLongLedger starts a Jailer, lists its pushes and shows the oldest, after 100,000 other
// entries and after a hundred. Both ledgers are equally far ahead of their index.
func BenchmarkLongLedger(b *testing.B) {
	courts := []*fixture{newFixture(b, ""), newFixture(b, "")}
	for i, entries := range []int{indexLag + 32, 100_000} {
		for n := range 50 {
			courts[i].pushed(fmt.Sprint("push-", n))
		}
		must(courts[i].hold(agent, "held"))
		courts[i].fill(entries)
	}
	var took [2]time.Duration
	for b.Loop() {
		for i, c := range courts {
			start := time.Now()
			c.restart()
			must(c.Pushes.List("", 50))
			must(c.Pushes.Get("push-0"))
			took[i] += time.Since(start)
		}
	}
	b.ReportMetric(float64(took[1])/float64(took[0]), "x-short-ledger")
}

func TestAVerdictDoesNotOutliveAPurge(t *testing.T) {
	t.Parallel()
	c := newFixture(t, "")
	leak := c.after(c.trunk, files{"password": "correct-horse"})
	c.admit(c.judge(maintainer, "main", leak), "")
	judged := c.expect(c.judge(writer, "work", c.after(leak, files{"password": "correct-horse", "a": "b"})))
	must(PurgeSecret(t.Context(), c.Jailer, "correct-horse"))
	if _, err := c.Commit(t.Context(), judged, refs.Transaction{Kind: "push", Actor: writer.Actor}); !errors.Is(err, refs.ErrStale) {
		t.Errorf("committing the old history gave %v", err)
	}
}

func TestAPurgeKnowsASecretInJSON(t *testing.T) {
	t.Parallel()
	const secret = `pass"&word`
	c := newFixture(t, "")
	leak := c.after(c.trunk, files{"a": secret + ` "pass\"&word" "pass\"\u0026word" "\"pass\\\"&word\""`})
	c.admit(c.judge(maintainer, "main", leak), "")
	must(PurgeSecret(t.Context(), c.Jailer, secret))
	file := must(object.Lookup(c.repo, must(object.TreeOf(c.repo, c.repo.Snapshot().TrunkTip())), "a"))
	if got := string(must(object.ReadAs(c.repo, file.ID, object.KindBlob))); got != `PURGEDxxxx "PURGEDxxxxx" "PURGEDxxxxxxxxxx" "\"PURGEDxxxxxxx\""` {
		t.Errorf("the file is %s", got)
	}
}
