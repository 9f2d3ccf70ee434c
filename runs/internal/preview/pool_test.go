package preview

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/bailey-forge/bailey/internal/proof"
)

func TestMain(m *testing.M) { proof.Main(m) }

type request struct {
	Place, Head  int
	Fails        bool
	After, Lasts time.Duration
}

func TestAnyRequestsKeepThePoolsBounds(t *testing.T) {
	const size, idle = 2, time.Minute
	pause := rapid.SampledFrom([]time.Duration{0, time.Second, 10 * time.Second, 2 * idle})
	requests := rapid.SliceOf(rapid.Custom(func(t *rapid.T) request {
		return request{rapid.IntRange(0, 3).Draw(t, "place"), rapid.IntRange(0, 1).Draw(t, "head"), rapid.Bool().Draw(t, "fails"), pause.Draw(t, "after"), pause.Draw(t, "lasts")}
	}))
	rapid.Check(t, func(rt *rapid.T) {
		drawn := requests.Draw(rt, "requests")
		synctest.Test(t, func(t *testing.T) {
			pool, serving := NewPool(size, idle), map[Key]bool{}
			var mu sync.Mutex
			mark := func(key Key, now bool) {
				mu.Lock()
				defer mu.Unlock()
				if now && (serving[key] || len(serving) == size) {
					t.Errorf("%v started beside %v, in %+v", key, serving, drawn)
				}
				if serving[key] = true; !now {
					delete(serving, key)
				}
			}
			var working sync.WaitGroup
			for _, r := range drawn {
				time.Sleep(r.After)
				key := Key{Place: fmt.Sprint(r.Place)}
				app, done, err := pool.Wake(key, Plan{Head: fmt.Sprint(r.Head), Lifetime: t.Context(),
					Go: func(work func()) bool { working.Go(work); return true },
					Serve: func(ctx context.Context, app *App) error {
						mark(key, true)
						defer mark(key, false)
						defer time.Sleep(time.Second) // its processes take a while to end
						if r.Fails {
							return errors.New("it failed")
						}
						app.Listens(nil)
						<-ctx.Done()
						return context.Cause(ctx)
					}})
				if err != nil {
					continue
				}
				if app.Head != fmt.Sprint(r.Head) {
					t.Errorf("a request for the head %d got %s, in %+v", r.Head, app.Head, drawn)
				}
				working.Go(func() {
					defer done()
					_, _ = app.Await(t.Context())
					time.Sleep(r.Lasts)
				})
			}
			working.Wait() // which would be a deadlock if an app never went to sleep
			time.Sleep(2 * idle)
			if synctest.Wait(); len(pool.apps) > 0 {
				t.Errorf("%d apps are remembered, after %+v", len(pool.apps), drawn)
			}
		})
	})
}
