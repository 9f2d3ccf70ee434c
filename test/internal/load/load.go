package load

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

const fact = "The connection limit comes from the load test."

// ConnectAgents makes the repository demo, and connects that many writers to it.
func ConnectAgents(t testing.TB, f *rig.Forge, count int) []*Agent {
	t.Helper()
	f.Seed("demo", rig.Files{"README.md": "A demo.\n"})
	f.Admin.Run("memory", "add", "demo", fact).OK()
	admin, agents := Connect(t, f, f.Admin), make([]*Agent, count)
	for i := range agents {
		actor := f.Stranger(fmt.Sprint("agent-", i))
		_, addErr := admin.Run("agent add "+actor.Name+" --key -", actor.PublicKey())
		_, grantErr := admin.Run("repo grant demo "+actor.Name+" writer", "")
		if err := errors.Join(addErr, grantErr); err != nil {
			t.Fatal(err)
		}
		agents[i] = Connect(t, f, actor)
	}
	return agents
}

// Work has each agent poll once a round, recall every third and push every sixth, each at its own moment.
// It fails the test on any error, or if an acknowledged push is not there afterwards.
// It returns how long each poll, recall and push took.
func Work(t testing.TB, f *rig.Forge, agents []*Agent, rounds int, roundTime time.Duration) map[string][]time.Duration {
	var mu sync.Mutex
	var working sync.WaitGroup
	took, moments := map[string][]time.Duration{}, rand.New(rand.NewPCG(1, 1))
	for i, a := range agents {
		start := time.Now().Add(time.Duration(moments.Float64() * float64(roundTime)))
		timed := func(what string, do func() error) {
			started := time.Now()
			if err := do(); err != nil {
				t.Error(err)
			}
			mu.Lock()
			defer mu.Unlock()
			took[what] = append(took[what], time.Since(started))
		}
		working.Go(func() {
			for round := 0; round < rounds && !t.Failed(); round++ {
				time.Sleep(time.Until(start.Add(time.Duration(round) * roundTime)))
				timed("poll", a.Poll)
				if (round+i)%3 == 0 {
					timed("recall", a.Recall)
				}
				if (round+i)%6 == 1 {
					timed("push", a.Push)
				}
			}
		})
	}
	working.Wait()

	heads := map[string]string{}
	for _, p := range rig.JSON[[]api.Place](f.Admin, "place", "list", "demo", "--limit", fmt.Sprint(len(agents))) {
		heads[p.Name] = p.Head
	}
	for _, a := range agents {
		if heads[a.Name] != a.Head.String() {
			t.Errorf("the Place of %s is at %q, not at %s", a.Name, heads[a.Name], a.Head)
		}
	}
	return took
}
