package crash

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"syscall"

	"github.com/bailey-forge/bailey/test/internal/rig"
)

// follow has one forge follow a new repository of the other's. The forges know each other as "peer".
func (w world) follow(home, follower *rig.Forge) *rig.Clone {
	c := home.Seed(w.repo, rig.Files{"README.md": "A demo.\n"})
	home.Admin.Run("repo", "share", w.repo, "peer", "writer").OK()
	follower.Admin.Run("repo", "follow", "peer", w.repo).OK()
	return c
}

// pushUnseen pushes two Places to the peer. The forge is frozen until the attempt, or it would sync at once.
func (w world) pushUnseen(c *rig.Clone) (head string) {
	head = c.Commit("Work", rig.Files{"a/b.txt": "work\n"})
	w.Signal(syscall.SIGSTOP)
	c.Git("push", "origin", "HEAD:one", "HEAD:two").OK()
	return head
}

// arrived looks at the refs only once, since the forges go on syncing by themselves.
func (w world) arrived(head, prefix string) bool {
	refs := w.stored().Git("ls-remote", w.URL(w.repo)).OK()
	if !w.allOrNone(strings.Contains(refs, head+"\trefs/heads/"+prefix+"one"), strings.Contains(refs, head+"\trefs/heads/"+prefix+"two")) {
		return false
	}
	place := rig.JSON[struct{ Revisions []struct{} }](w.Admin, "place", "show", w.repo, prefix+"one")
	return w.allOrNone(true, len(w.list("place", "list", w.repo)) == 2, len(place.Revisions) == 1)
}

// pull is a follower that takes its home's entries.
func pull(w world) change {
	c := w.follow(w.peer(), w.Forge)
	// A trace cannot tell a new connection's handshake from a reply, so this one is open beforehand.
	client, token := &http.Client{Transport: &http.Transport{}}, rig.JSON[struct{ ID, Token string }](w.Admin, "token", "create", w.repo).Token
	w.Cleanup(client.CloseIdleConnections)
	sync := func() bool {
		request, _ := http.NewRequestWithContext(w.Context(), http.MethodPost, "http://"+w.HTTP+"/api/v1/repo/sync", strings.NewReader(fmt.Sprintf(`{"repo": %q}`, w.repo)))
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
		response, err := client.Do(request)
		if err != nil {
			return false
		}
		defer response.Body.Close()
		_, err = io.Copy(io.Discard, response.Body)
		return err == nil && response.StatusCode == http.StatusOK
	}
	if !sync() {
		w.Fatal("the follower does not sync")
	}
	head := w.pushUnseen(c)
	return change{
		attempt: func() bool {
			w.Signal(syscall.SIGCONT)
			return sync()
		},
		present: func() bool { return w.arrived(head, "") },
	}
}

// take is a home that takes a follower's outbox, once however often it is sent.
func take(w world) change {
	follower := w.peer()
	w.follow(w.Forge, follower)
	head := w.pushUnseen(follower.Admin.Clone(w.repo))
	return change{
		attempt: func() bool {
			w.Signal(syscall.SIGCONT)
			return follower.Admin.Run("repo", "sync", w.repo).Status == 0
		},
		present: func() bool { return w.arrived(head, "peer/") },
	}
}
