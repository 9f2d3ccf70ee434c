package limits

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/test/internal/githost"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

type fields map[string]any

// admin calls the API, which starts no process, so that a hundred calls are cheap.
type admin struct {
	team
	t *testing.T
}

func asAdmin(t *testing.T, f *rig.Forge) admin {
	return admin{team{Forge: f, bearer: bearer(f.Admin)}, t}
}

func (a admin) try(op string, in fields) string {
	conn := a.post(a.t, "/api/v1/"+op, strings.NewReader(string(must(json.Marshal(in)))), a.bearer)
	defer conn.Close()
	return answer(conn)
}

func (a admin) call(op string, in fields) {
	a.t.Helper()
	if said := a.try(op, in); !strings.HasPrefix(said, "200 ") {
		a.t.Fatalf("%s: %s", op, said)
	}
}

// fill adds up to a limit, with rivals for the last room. Once remove has taken one away, there is room again.
func (a admin) fill(op string, limit int, input func(i int) fields, remove func(), refusal ...string) {
	a.t.Helper()
	for i := range limit - 1 {
		a.call(op, input(i))
	}
	var adding sync.WaitGroup
	answers, taken := make([]string, 3), 0
	for i := range answers {
		in := input(limit + i)
		adding.Go(func() { answers[i] = a.try(op, in) })
	}
	adding.Wait()
	for _, said := range append(answers, a.try(op, input(2*limit))) {
		if strings.HasPrefix(said, "200 ") {
			taken++
		} else if !strings.Contains(said, refusal[0]) || !strings.Contains(said, refusal[1]) {
			a.t.Errorf("the answer does not refuse with %q: %s", refusal, said)
		}
	}
	if taken != 1 {
		a.t.Fatalf("%d got the last room", taken)
	}
	remove()
	a.call(op, input(3*limit))
}

func TestAFullListHasRoomOnceOneIsRemoved(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	f.Seed("demo", readme)

	t.Run("peers", func(t *testing.T) {
		a := asAdmin(t, f)
		peer := func(i int) fields {
			key, _, _ := ed25519.GenerateKey(nil)
			return fields{"name": fmt.Sprint("peer", i), "url": "ssh://" + f.SSH, "key": string(ssh.MarshalAuthorizedKey(must(ssh.NewPublicKey(key))))}
		}
		a.fill("peer/add", 100, peer, func() { a.call("peer/remove", fields{"name": "peer0"}) }, "100 peers, which is the limit", "peer remove")
		replaced := peer(1)
		replaced["replace"] = true
		a.call("peer/add", replaced)
		if replaced["name"], replaced["key"] = "more", peer(0)["key"]; !strings.Contains(a.try("peer/add", replaced), "no peer is named") {
			t.Error("a peer that is not there was replaced")
		}
	})

	t.Run("mirrors", func(t *testing.T) {
		a, host := asAdmin(t, f), githost.Start(t, "")
		mirror := func(i int) fields {
			url, _ := host.Create(fmt.Sprint("copy", i), "main")
			return fields{"repo": "demo", "url": url}
		}
		a.fill("repo/mirror", 10, mirror, func() { a.call("repo/unmirror", mirror(0)) }, "10 mirrors, which is the limit", "repo unmirror")
		a.call("repo/mirror", mirror(1)) // as to change its token
	})

	t.Run("webhooks", func(t *testing.T) {
		a, receiver := asAdmin(t, f), httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
		defer receiver.Close()
		a.fill("webhook/add", 20, func(int) fields { return fields{"repo": "demo", "url": receiver.URL} }, func() {
			a.call("webhook/remove", fields{"repo": "demo", "id": rig.JSON[[]api.Webhook](f.Admin, "webhook", "list", "demo")[0].ID})
		}, "20 webhooks, which is the limit", "webhook remove")
	})
}

func TestAPlaceWhosePatchIsTooLargeCanStillBePromoted(t *testing.T) {
	t.Parallel()
	const limit = 64 * mib
	f := rig.Start(t)
	c := f.Seed("demo", readme)

	// Copies of one file make a large patch of a small push.
	c.Write(rig.Files{"part": strings.Repeat(strings.Repeat(".", 1022)+"\n", 1024)})
	add, blob := []string{"update-index", "--add"}, c.Git("hash-object", "-w", "part").OK()
	for i := range 63 {
		add = append(add, "--cacheinfo", fmt.Sprintf("100644,%s,part%d", blob, i))
	}
	c.Git(add...).OK()
	diff := func(padding int) rig.Result {
		c.Write(rig.Files{"padding": strings.Repeat(".", padding)})
		c.Git("add", "padding").OK()
		c.Git("commit", "--message", "Pad").OK()
		c.Git("push", "origin", "HEAD:work").OK()
		return f.Admin.Run("place", "diff", "demo", "work")
	}
	fits := mib
	if proof.Long() {
		fits = 1 + limit - len(diff(1).Stdout)
		if size := len(diff(fits).Stdout); size != limit {
			t.Errorf("the largest patch has %d bytes", size)
		}
	}
	refused := diff(fits + 1)
	if refused.Refused("past the limit of 64 MiB", "use git diff"); refused.Stdout != "" {
		t.Error("a part of the patch was printed")
	}
	f.Admin.Run("place", "promote", "demo", "work").OK()
}

func TestGitHearsOverHTTPThatItsPushIsTooLarge(t *testing.T) {
	t.Parallel()
	f := rig.Start(t, "--max-push-size", "1MiB")
	c := f.Seed("demo", readme)
	c.Git("config", "core.compression", "0").OK() // of noise, which would only take time
	push := func(size int64) rig.Result {
		c.Git("reset", "--hard", "origin/main").OK()
		c.Commit("Add noise", rig.Files{"noise": string(must(io.ReadAll(io.LimitReader(rand.Reader, size))))})
		return c.Git("-c", "http.extraHeader="+bearer(f.Admin), "push", "http://"+f.HTTP+"/demo.git", "HEAD:work")
	}
	push(inTransit).Refused("past the limit of 1.0 MiB", "--max-push-size") // git is still sending when the forge refuses
	f.Admin.Run("place", "show", "demo", "work").Refused("no Place")
	push(mib - 4096).OK()
}
