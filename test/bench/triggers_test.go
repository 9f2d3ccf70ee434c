package bench

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// BenchmarkWake times a comment until the run that it wakes has ended, against `run start --wait` in the same warm Place.
// Both go through the JSON API, since an SSH handshake would flatter the ratio. The target is at most 2.
func BenchmarkWake(b *testing.B) {
	f := rig.Start(b)
	f.Seed("demo", rig.Files{".bailey/triggers.yaml": "triggers: [{name: review, on: comment, as: agent-1, wake: review, per_hour: 1000}]"}, f.Admin.Agent("agent-1"))
	f.Admin.Run("trigger", "enable", "demo", "review").OK()
	token := rig.JSON[api.NewToken](f.Admin, "token", "create", "bench").Token
	call := func(operation, fields string, args ...any) (run api.Run) {
		request, _ := http.NewRequestWithContext(b.Context(), http.MethodPost, "http://"+f.HTTP+"/api/v1/"+operation,
			strings.NewReader(`{"repo": "demo", `+fmt.Sprintf(fields, args...)+"}"))
		request.Header.Set("Authorization", "Bearer "+token)
		reply, err := http.DefaultClient.Do(request)
		if err != nil {
			b.Fatal(err)
		}
		defer reply.Body.Close()
		if err := json.NewDecoder(reply.Body).Decode(&run); err != nil || reply.StatusCode != http.StatusOK || run.State == "failed" {
			b.Fatalf("%s: %s %v %s", operation, reply.Status, err, run.Reason)
		}
		return run
	}
	const start = `"place": "work", "as": "agent-1", "wait": %v, "command": %s`
	var starts, comments, wakes []time.Duration
	for b.Loop() {
		id := call("run/start", start, false, `["bailey", "wait", "review"]`).ID
		rig.Eventually(b, "the run sleeps", func() bool { return call("run/show", `"id": %q`, id).State == "sleeping" })
		began := time.Now()
		call("place/comment", `"place": "work", "text": "Go on."`)
		comments = append(comments, time.Since(began))
		call("run/wait", `"id": %q`, id)
		wakes, began = append(wakes, time.Since(began)), time.Now()
		call("run/start", start, true, `["true"]`)
		starts = append(starts, time.Since(began))
	}
	b.ReportMetric(proof.Median(comments), "comment-ms") // a part of wake-ms
	b.ReportMetric(proof.Median(starts), "start-ms")
	b.ReportMetric(proof.Median(wakes), "wake-ms")
	b.ReportMetric(proof.Median(wakes)/proof.Median(starts), "wake/start")
}
