package jailer_test

import (
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/purge"
	"github.com/bailey-forge/bailey/refs"
)

func TestAPurgeErasesASecretFromAReason(t *testing.T) {
	t.Parallel()
	jail, held := jailer.WithHeldPush(t)
	if _, err := jail.Pushes.Discard(held.ID, "admin", "it needs correct-horse"); err != nil {
		t.Fatal(err)
	}
	request := purge.Request{Secret: "correct-horse", By: refs.Actor{Name: "admin"}, Confirm: func([]refs.Update) error { return nil }}
	if _, err := purge.Run(t.Context(), jail, request); err != nil {
		t.Fatal(err)
	}
	if record, err := jail.Pushes.Get(held.ID); err != nil || !strings.HasPrefix(record.Reason, "it needs PURGED") {
		t.Errorf("the reason is %q: %v", record.Reason, err)
	}
}
