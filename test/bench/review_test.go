package bench

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// placesForge has open and discarded Places that each add a file, and is called through its JSON API,
// since an SSH handshake would hide the work that is measured.
type placesForge struct {
	*rig.Forge
	b     *testing.B
	token string
}

func newPlacesForge(b *testing.B, policy string, open, closed int) placesForge {
	f := placesForge{Forge: rig.Start(b), b: b}
	agent := f.Admin.Agent("agent-1")
	f.Seed("demo", rig.Files{".bailey/policy.yaml": policy}, agent)
	clone := agent.Clone("demo")
	push := func(batch string, count int) {
		var stream strings.Builder
		for i := range count {
			fmt.Fprintf(&stream, "commit refs/heads/%[1]s/%[2]d\ncommitter Test <test@example.com> 1 +0000\ndata 5\nWork\n"+
				"from refs/remotes/origin/main\nM 644 inline %[1]s-%[2]d\ndata 5\ntext\n\n", batch, i)
		}
		load := agent.Command(clone.Dir, "git", "fast-import", "--quiet")
		load.Stdin = strings.NewReader(stream.String())
		rig.Run(b, load).OK()
		clone.Git("push", "--quiet", "origin", "refs/heads/"+batch+"/*:refs/heads/"+batch+"/*").OK()
	}
	for done := 0; done < closed; done += 1000 {
		batch := fmt.Sprint("closed", done)
		push(batch, 1000)
		clone.Git("push", "--quiet", "--prune", "origin", "refs/none/*:refs/heads/"+batch+"/*").OK()
	}
	push("open", open)
	if listed := rig.JSON[[]api.Place](f.Admin, "place", "list", "demo", "--limit", "20000"); len(listed) != open {
		b.Fatalf("%d Places are open", len(listed))
	}
	f.token = rig.JSON[struct{ Token string }](f.Admin, "token", "create", "bench").Token
	return f
}

func (f placesForge) call(operation, input string) {
	request, _ := http.NewRequestWithContext(f.b.Context(), http.MethodPost, "http://"+f.HTTP+"/api/v1/"+operation, strings.NewReader(input))
	request.Header.Set("Authorization", "Bearer "+f.token)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		f.b.Fatal(err)
	}
	defer response.Body.Close()
	if body, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusOK {
		f.b.Fatalf("%s: %s", operation, body)
	}
}

// comparePlaces runs the same work on both in turn, and reports the ratio of their median times.
func comparePlaces(b *testing.B, baseline, grown placesForge, work func(placesForge)) {
	var took [2][]time.Duration
	for b.Loop() {
		for i, f := range []placesForge{baseline, grown} {
			started := time.Now()
			work(f)
			took[i] = append(took[i], time.Since(started))
		}
	}
	median := func(times []time.Duration) float64 {
		return slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
	}
	b.ReportMetric(median(took[0])*1000, "baseline-ms")
	b.ReportMetric(median(took[1])/median(took[0]), "x-baseline")
}

// BenchmarkInbox sets 1,000 open Places against 100. With approvals missing, each must be looked at.
func BenchmarkInbox(b *testing.B) {
	for name, policy := range map[string]string{"ready": "promotion: {approvals: 0}\n", "waiting": "promotion: {approvals: 1}\n"} {
		b.Run(name, func(b *testing.B) {
			comparePlaces(b, newPlacesForge(b, policy, 100, 0), newPlacesForge(b, policy, 1000, 0), func(f placesForge) { f.call("inbox", "{}") })
		})
	}
}

// BenchmarkClosedPlaces sets 10,000 closed Places against none, beside 20 open ones.
func BenchmarkClosedPlaces(b *testing.B) {
	const policy = "promotion: {approvals: 1}\n"
	fresh, aged := newPlacesForge(b, policy, 20, 0), newPlacesForge(b, policy, 20, 10_000)
	for _, c := range []struct {
		name string
		work func(placesForge)
	}{
		{"list", func(f placesForge) { f.call("place/list", `{"repo":"demo"}`) }},
		{"show", func(f placesForge) { f.call("place/show", `{"repo":"demo","place":"open/7"}`) }},
		{"inbox", func(f placesForge) { f.call("inbox", "{}") }},
		{"restart", func(f placesForge) {
			f.Stop()
			f.Start()
			f.call("place/list", `{"repo":"demo"}`)
		}},
	} {
		b.Run(c.name, func(b *testing.B) { comparePlaces(b, fresh, aged, c.work) })
	}
}
