package bench

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/test/internal/load"
	"github.com/bailey-forge/bailey/test/internal/rig"
	"golang.org/x/sync/errgroup"
)

var (
	loadTime = flag.Duration("load-time", 5*time.Minute, "how long the thousand agents work")
	age      = flag.Int("age", 10_000, "the aged forge's closed Places and finished runs, each; it has ten times as many ledger entries")
)

// BenchmarkThousandAgents has each poll every 10 seconds, recall every 30 and push every minute.
func BenchmarkThousandAgents(b *testing.B) {
	const round = 10 * time.Second
	for b.Loop() {
		f := rig.Start(b)
		for what, took := range load.Work(b, f, load.ConnectAgents(b, f, 1000), int(*loadTime/round), round) {
			slices.Sort(took)
			b.ReportMetric(proof.Median(took), what+"-median-ms")
			b.ReportMetric(took[len(took)*99/100].Seconds()*1000, what+"-p99-ms")
		}
		b.ReportMetric(serverMemory(b, f, "VmHWM"), "peak-MB")
		f.Check("demo")
	}
}

type agedForge struct {
	*rig.Forge
	agent *load.Agent
}

func newAgedForge(b *testing.B, age int) agedForge {
	f := rig.Start(b)
	agents := load.ConnectAgents(b, f, 16)
	must(b, livePast(agents, load.Connect(b, f, f.Admin), age))
	for _, a := range agents {
		must(b, a.Poll(), a.Push())
	}
	f.Indexed("demo")
	return agedForge{f, agents[0]}
}

// livePast gives each Place a run that changes a file, and comments. Every second one is promoted, and the rest discarded.
func livePast(agents []*load.Agent, admin *load.Agent, places int) error {
	var aging errgroup.Group
	for _, a := range agents {
		aging.Go(func() (err error) {
			do := func(who *load.Agent, format string, args ...any) {
				if err == nil {
					_, err = who.Run(fmt.Sprintf(format, args...), "")
				}
			}
			for n := range places / len(agents) {
				place := fmt.Sprint(a.Name, "-", n)
				do(a, "run start demo %s --wait -- sh -c 'echo %d > %s.txt'", place, n, a.Name)
				for range 5 { // with the Place's opening and closing, and the run's start, push and end, that is ten entries
					do(a, "place comment demo %s Noted.", place)
				}
				do(admin, "place %s demo %s", []string{"promote", "discard"}[n%2], place)
			}
			return err
		})
	}
	return aging.Wait()
}

func must(b *testing.B, errs ...error) {
	b.Helper()
	for _, err := range errs {
		if err != nil {
			b.Fatal(err)
		}
	}
}

// BenchmarkAgedForge sets a long past against none, beside 16 open Places, on an open SSH connection.
func BenchmarkAgedForge(b *testing.B) {
	fresh, aged := newAgedForge(b, 0), newAgedForge(b, *age)
	b.Log("the aged ledger has entries:", rig.JSON[[]struct{ Seq int }](aged.Admin, "repo", "log", "demo", "--limit", "1")[0].Seq)
	command := func(lines ...string) func(agedForge) error {
		return func(f agedForge) (err error) {
			for i := 0; i < len(lines) && err == nil; i++ {
				_, err = f.agent.Run(lines[i], "")
			}
			return err
		}
	}
	for _, c := range []struct {
		name string
		work func(agedForge) error
	}{
		{"push", func(f agedForge) error { return f.agent.Push() }},
		{"poll", func(f agedForge) error { return f.agent.Poll() }},
		{"list", command("place list demo")},
		{"inbox", command("inbox")},
		{"close", command("place create demo brief", "place discard demo brief")},
		{"run", command("run start demo warm --wait -- true")},
		{"crash", func(f agedForge) error {
			f.Kill()
			f.Start()
			f.Admin.Run("place", "list", "demo").OK()
			return nil
		}},
	} {
		b.Run(c.name, func(b *testing.B) { proof.Compare(b, fresh, aged, func(f agedForge) { must(b, c.work(f)) }) })
	}
}
