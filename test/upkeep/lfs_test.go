package upkeep

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestATicketServesOneOperationOnOneRepository(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	agent := f.Admin.Agent("agent-1")
	for _, repo := range []string{"team/demo", "other"} {
		f.Admin.Run("repo", "create", repo).OK()
		f.Admin.Run("repo", "grant", repo, agent.Name, "writer").OK()
	}
	ticket := func(operation string) string {
		var answer struct {
			Header struct{ Authorization string }
		}
		must(t, json.Unmarshal([]byte(agent.Run("git-lfs-authenticate", "/team/demo.git", operation).OK()), &answer))
		return answer.Header.Authorization
	}
	up, down := ticket("upload"), ticket("download")
	if masked := jailer.Mask(up); masked != "Ticket [secret]" {
		t.Errorf("the Jailer does not know a ticket: %s", masked)
	}
	object := fmt.Sprintf(".git/info/lfs/objects/%x", sha256.Sum256([]byte("pixels")))
	expect := func(want int, method, path, authorization, body string) {
		t.Helper()
		request, err := http.NewRequestWithContext(t.Context(), method, "http://"+f.HTTP+path, strings.NewReader(body))
		must(t, err)
		request.Header.Set("Authorization", authorization)
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		if response.Body.Close(); response.StatusCode != want {
			t.Errorf("%s %s: status %d, not %d", method, path, response.StatusCode, want)
		}
	}
	expect(http.StatusBadRequest, "PUT", "/team/demo"+object, up, "other pixels")
	expect(http.StatusOK, "PUT", "/team/demo"+object, up, "pixels")
	expect(http.StatusNotFound, "GET", "/team/demo"+object, down, "")
	expect(http.StatusBadRequest, "GET", "/team/demo.git/info/lfs/objects/..%2F..%2Fconfig", down, "")
	expect(http.StatusBadRequest, "POST", "/team/demo.git/info/lfs/objects/batch", up, "{")
	expect(http.StatusUnauthorized, "PUT", "/team/demo"+object, down, "pixels")
	expect(http.StatusUnauthorized, "PUT", "/other"+object, up, "pixels")
	expect(http.StatusUnauthorized, "GET", "/team/demo.git/info/refs?service=git-upload-pack", down, "")
	expect(http.StatusUnauthorized, "POST", "/api/v1/whoami", up, "{}")
	f.Stop()
	f.Start() // with no more than a backup's holder has
	expect(http.StatusUnauthorized, "PUT", "/team/demo"+object, up, "pixels")
	up = ticket("upload")
	f.Admin.Run("agent", "disable", agent.Name).OK()
	expect(http.StatusUnauthorized, "PUT", "/team/demo"+object, up, "pixels")
}
