package bench

import (
	"fmt"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/test/internal/load"
	"github.com/bailey-forge/bailey/test/internal/provider"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

const callModel = `exec 3<>/dev/tcp/127.0.0.1/$(echo $OPENAI_BASE_URL | tr :/ '  ' | awk '{print $3}')
printf 'POST /v1/responses HTTP/1.0\r\nContent-Length: 2\r\n\r\n{}' >&3
grep -q usage <&3
`

type watchedForge struct {
	url     string
	browser *pageReader
	admin   *load.Agent
}

// newWatchedForge has finished runs that have each called a model, in four Places that stay open.
func newWatchedForge(b *testing.B, modelURL string, runs int) watchedForge {
	const places = 4
	f := rig.Start(b)
	f.Seed("demo", rig.Files{"call": callModel})
	f.Admin.Run("model", "add", "mock", "--kind", "openai", "--url", modelURL, "--key", "not-a-real-key").OK()
	f.Admin.Run("model", "price", "mock/any", "--input", "3", "--output", "15").OK()
	var running errgroup.Group
	for place := range places {
		admin := load.Connect(b, f, f.Admin)
		running.Go(func() error {
			for range runs / places {
				if _, err := admin.Run(fmt.Sprintf("run start demo place-%d --model mock/any --wait -- bash call", place), ""); err != nil {
					return err
				}
			}
			return nil
		})
	}
	must(b, running.Wait())
	f.Indexed("demo")
	w := watchedForge{"http://" + f.HTTP + "/-/agents", newPageReader(), load.Connect(b, f, f.Admin)}
	signedIn, err := w.browser.PostForm(f.Admin.Run("login").OK(), nil)
	must(b, err)
	signedIn.Body.Close()
	return w
}

// BenchmarkAgentsPage sets -age finished runs against 100. The target is at most 2.
func BenchmarkAgentsPage(b *testing.B) {
	model := provider.Start(provider.Commands())
	defer model.Close()
	few, many := newWatchedForge(b, model.URL, 100), newWatchedForge(b, model.URL, *age)
	b.Run("page", func(b *testing.B) {
		proof.Compare(b, few, many, func(f watchedForge) { f.browser.read(b, f.url, "Spend in 30 days") })
	})
	b.Run("usage", func(b *testing.B) {
		proof.Compare(b, few, many, func(f watchedForge) {
			_, err := f.admin.Run("usage", "")
			must(b, err)
		})
	})
}
