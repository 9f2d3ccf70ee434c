package http

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestGit(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	seed := f.Seed("demo", rig.Files{"README.md": "A demo.\n"})
	token := newToken(f.Admin).Token
	url := "http://x:" + token + "@" + f.HTTP + "/demo.git"
	const fetchType, pushType = "application/x-git-upload-pack-request", "application/x-git-receive-pack-request"
	noise := func(size int64) string { return string(must(io.ReadAll(io.LimitReader(rand.Reader, size)))) }
	traced := func(args ...string) rig.Result {
		cmd := f.Admin.Command(seed.Dir, "git", args...)
		cmd.Env = append(cmd.Env, "GIT_TRACE_CURL=1", "GIT_TRACE_CURL_NO_DATA=1")
		return rig.Run(t, cmd)
	}

	// A large push is a probe and then chunks.
	head := seed.Commit("Add noise", rig.Files{"noise.bin": noise(3 << 20)})
	pushed := traced("push", url, "HEAD:large")
	pushed.OK()
	expectPhrases(t, pushed.Stderr, "Content-Length: 4\n", "Transfer-Encoding: chunked", "Opened the Place large")

	// A push that is refused before its end still hears why.
	expectPhrases(t, post(t, f, token, "/demo/git-receive-pack", packet(strings.Repeat("0", 40)+" "+head+" refs/heads/cut\x00report-status side-band-64k")+
		"0000not a pack"+noise(2<<20), "Content-Type", pushType).expect(http.StatusOK).text, "ng refs/heads/cut")

	// Git compresses a request that wants many refs.
	for i := range 30 {
		seed.Git("tag", "--message", "A tag", fmt.Sprint("v", i)).OK()
	}
	seed.Git("push", url, "--tags").OK()
	for _, version := range []string{"0", "2"} {
		cloned := traced("-c", "protocol.version="+version, "clone", "--mirror", url, t.TempDir())
		cloned.OK()
		expectPhrases(t, cloned.Stderr, "Content-Encoding: gzip")
	}

	post(t, f, token, "/demo/git-upload-pack", "0000", "Content-Type", "text/plain").expect(http.StatusBadRequest, "Content-Type")
	post(t, f, token, "/demo/git-upload-pack", "plain", "Content-Type", fetchType, "Content-Encoding", "gzip").expect(http.StatusBadRequest, "damaged")
	post(t, f, token, "/demo/git-upload-pack", "zzzz", "Content-Type", fetchType).expect(http.StatusBadRequest, "protocol error")
	post(t, f, token, "/demo/git-upload-pack", strings.Repeat("0", 16<<20+1), "Content-Type", fetchType).expect(http.StatusRequestEntityTooLarge, "16 MiB")
	post(t, f, "", "/demo/git-receive-pack", "0000", "Content-Type", pushType).expect(http.StatusUnauthorized)
	get(t, f, token, "/demo/info/refs").expect(http.StatusForbidden, "smart HTTP")

	hidden, missing := get(t, f, "", "/demo/info/refs?service=git-upload-pack"), get(t, f, "", "/none/info/refs?service=git-upload-pack")
	if hidden.expect(http.StatusUnauthorized).text != missing.expect(http.StatusUnauthorized).text {
		t.Errorf("a private repository gives %q, and a missing one %q", hidden.text, missing.text)
	}
	f.Check("demo")
}

func packet(payload string) string { return fmt.Sprintf("%04x%s", len(payload)+4, payload) }

func TestRevokingATokenEndsItsPush(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	f.Seed("demo", rig.Files{"README.md": "A demo.\n"})
	token, watcher := newToken(f.Admin), newToken(f.Admin).Token
	body, sender := io.Pipe()
	defer sender.Close()
	request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, "http://x:"+token.Token+"@"+f.HTTP+"/demo/git-receive-pack", body))
	request.Header.Set("Content-Type", "application/x-git-receive-pack-request")
	go func() {
		if response, err := http.DefaultClient.Do(request); err == nil {
			response.Body.Close()
		}
	}()
	must(io.WriteString(sender, "00")) // and then it stalls
	awaitMetric(t, f, watcher, `bailey_calls_active{op="git-receive-pack"} 1`)
	f.Admin.Run("token", "revoke", token.ID).OK()
	awaitMetric(t, f, watcher, `bailey_calls_active{op="git-receive-pack"} 0`)
}

func awaitMetric(t *testing.T, f *rig.Forge, token, line string) {
	t.Helper()
	rig.Eventually(t, line, func() bool { return strings.Contains(get(t, f, token, "/metrics").text, line+"\n") })
}
