package memory

import (
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/jailer/purge"
	"github.com/bailey-forge/bailey/memory/internal/record"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/crypto/ssh"
)

func TestWhatWasReadBeforeAPurgeIsNotWrittenAfterIt(t *testing.T) {
	t.Parallel()
	const secret = "correct-horse-staple"
	w, purged := newWorld(t), false
	w.push(w.admin, "main", change{"Configure", map[string]string{"config.ini": "pass " + secret + "\n"}})
	w.add(w.agent, Draft{Text: "It signs in.", Cite: []string{"config.ini:1"}, Files: func(path string) ([]byte, error) {
		content, err := w.readCitable(w.config.Repo.Snapshot().TrunkTip(), path)
		if !purged {
			purged = true
			must(purge.Run(t.Context(), w.config.Jailer, purge.Request{Secret: secret, Forge: forgeKey, By: w.admin.Actor,
				Key: func(string) ssh.Signer { return nil }, Confirm: func([]refs.Update) error { return nil }}))
		}
		return content, err
	}})
	written := must(object.ReadCommit(w.config.Repo, w.config.Repo.Snapshot().Get(record.Ref))).Message
	if strings.Contains(written, secret) || !strings.Contains(written, "pass PURGED") {
		t.Errorf("the record is %s", written)
	}
}
