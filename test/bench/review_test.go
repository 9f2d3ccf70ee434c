package bench

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// placesForge has open Places that each add a file, and is called through its JSON API,
// since an SSH handshake would hide the work that is measured.
type placesForge struct {
	*rig.Forge
	agent *rig.Actor
	b     *testing.B
	token string
}

func newPlacesForge(b *testing.B, policy string, open int) placesForge {
	f := placesForge{Forge: rig.Start(b), b: b}
	agent := f.Admin.Agent("agent-1")
	f.Seed("demo", rig.Files{".bailey/policy.yaml": policy}, agent)
	f.agent = agent
	f.open("open", open, func(i int) string { return fmt.Sprint("file-", i) })
	if listed := rig.JSON[[]api.Place](f.Admin, "place", "list", "demo", "--limit", "20000"); len(listed) != open {
		b.Fatalf("%d Places are open", len(listed))
	}
	f.token = rig.JSON[struct{ Token string }](f.Admin, "token", "create", "bench").Token
	return f
}

// open pushes n Places under a prefix at once. Each writes its number into one file.
func (f placesForge) open(prefix string, n int, file func(int) string) {
	clone := f.agent.Clone("demo")
	var stream strings.Builder
	for i := range n {
		fmt.Fprintf(&stream, "commit refs/heads/%s/%d\ncommitter Test <test@example.com> 1 +0000\ndata 5\nWork\n"+
			"from refs/remotes/origin/main\nM 644 inline %s\ndata 6\n%05[2]d\n\n", prefix, i, file(i))
	}
	load := f.agent.Command(clone.Dir, "git", "fast-import", "--quiet")
	load.Stdin = strings.NewReader(stream.String())
	rig.Run(f.b, load).OK()
	clone.Git("push", "--quiet", "origin", fmt.Sprintf("refs/heads/%[1]s/*:refs/heads/%[1]s/*", prefix)).OK()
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

// BenchmarkInbox sets 1,000 open Places against 100. With approvals missing, each must be looked at.
func BenchmarkInbox(b *testing.B) {
	for name, policy := range map[string]string{"ready": "promotion: {approvals: 0}\n", "waiting": "promotion: {approvals: 1}\n"} {
		b.Run(name, func(b *testing.B) {
			proof.Compare(b, newPlacesForge(b, policy, 100), newPlacesForge(b, policy, 1000), func(f placesForge) { f.call("inbox", "{}") })
		})
	}
}
