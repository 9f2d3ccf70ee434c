package vault

import (
	"errors"
	"testing"
)

func TestASecretOpensWhereverARotationIsCutShort(t *testing.T) {
	dir, crash := t.TempDir(), errors.New("crash")
	sealed, err := In(dir).Seal("label", "secret")
	if err != nil {
		t.Fatal(err)
	}
	first := sealed
	for _, round := range []struct {
		stores bool
		end    error
	}{{false, crash}, {true, crash}, {true, nil}} {
		err := Rotate(dir, func(v *Vault) (err error) {
			if round.stores {
				sealed, err = v.Seal("label", "secret")
			}
			return errors.Join(err, round.end)
		})
		if secret, openErr := In(dir).Open("label", sealed); !errors.Is(err, round.end) || secret != "secret" {
			t.Fatalf("%+v: the rotation gave %v, and the secret %v", round, err, openErr)
		}
	}
	if _, err := In(dir).Open("label", first); err == nil {
		t.Error("the old key is still there")
	}
}
