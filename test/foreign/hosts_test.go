package foreign

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/githost"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// inFrontOf serves the host, except for each POST that refuse answers itself.
func inFrontOf(t *testing.T, host *githost.Host, refuse func(w http.ResponseWriter, r *http.Request, body string) bool) string {
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if r.Method != http.MethodPost || !refuse(w, r, string(body)) {
			host.Config.Handler.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(front.Close)
	return front.URL
}

func TestAnImportAuthenticatesOrReportsTheHostsReason(t *testing.T) {
	t.Parallel()
	f, host := rig.Start(t), githost.Start(t, password)
	url, dir := host.Create("source", "main")
	c := f.Seed("scratch", rig.Files{"a": "a"})
	c.Git("notes", "add", "-m", "Reviewed").OK()
	c.Git("push", dir, "HEAD:refs/heads/main", "refs/notes/commits").OK()

	strict := inFrontOf(t, host, func(w http.ResponseWriter, _ *http.Request, body string) bool {
		if strings.Contains(body, "multi_ack_detailed") {
			return false
		}
		http.Error(w, "Clients must support multi-ack.", http.StatusBadRequest)
		return true
	})
	f.Admin.Run("repo", "import", "demo", strict+"/source.git", "--token", password).OK()
	if note := f.Admin.Clone("demo", "--mirror").Git("notes", "show").OK(); note != "Reviewed" {
		t.Errorf("the note is %q", note)
	}

	for _, status := range []int{http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound, http.StatusOK} {
		refusing := inFrontOf(t, host, func(w http.ResponseWriter, r *http.Request, _ string) bool {
			reason := "The project is archived.\x1b[2J\nYou sent " + password + " in " + r.Header.Get("Authorization")
			if status == http.StatusOK {
				w.Header().Set("Content-Type", "application/x-git-upload-pack-result")
				fmt.Fprintf(w, "%04xERR %s", len("0000ERR ")+len(reason), reason)
			} else {
				http.Error(w, reason, status)
			}
			return true
		})
		refused := f.Admin.Run("repo", "import", "other", refusing+"/source.git", "--token", password)
		refused.Refused("The project is archived.", "You sent [password] in Basic [password]")
		if strings.Contains(refused.Stderr, "\x1b") {
			t.Errorf("the host steers the terminal: %q", refused.Stderr)
		}
	}

	c.Git("push", dir, "HEAD:refs/heads/-odd").OK()
	f.Admin.Run("repo", "import", "other", url, "--token", password).Refused(`"refs/heads/-odd" has a bad ref name`, "on the other host")
}

func TestAMirrorRepeatsTheReasonOfTheHostsHook(t *testing.T) {
	t.Parallel()
	f, host := rig.Start(t), githost.Start(t, password)
	url, dir := host.Create("public", "main")
	f.Seed("demo", rig.Files{"a": "a"})
	if err := os.MkdirAll(filepath.Join(dir, "hooks"), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "hooks", "pre-receive"), []byte("#!/bin/sh\necho Commits must be signed.\nexit 1\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	f.Admin.Run("repo", "mirror", "demo", url, "--token", password).Refused("refused the push", "Commits must be signed.")
}
