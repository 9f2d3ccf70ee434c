package output

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/pem"
	"io"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/internal/proof"
	"golang.org/x/crypto/ssh"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) { proof.Main(m) }

func TestSecretsAreMaskedWhereverWritesCutThem(t *testing.T) {
	_, private, _ := ed25519.GenerateKey(nil)
	block, _ := ssh.MarshalPrivateKey(private, "")
	key, token := string(pem.EncodeToMemory(block)), "ghp_"+rand.Text()[:18]+strings.ToLower(rand.Text()[:18])
	keyLines := strings.SplitAfter(key, "\n")
	secrets := []string{token + " ", key, strings.Join(keyLines[:4], "")}
	check := func(t rapid.TB, padding, secret string, cut func(most int) int) {
		var out strings.Builder
		m := &Masker{To: &out}
		_, _ = io.WriteString(m, "start\n"+padding)
		for rest := secret; rest != ""; {
			n := cut(len(rest))
			_, _ = io.WriteString(m, rest[:n])
			rest = rest[n:]
		}
		err := m.Flush()
		got, whole := strings.CutPrefix(out.String(), "start\n"+padding)
		if err != nil || !whole || !strings.Contains(got, "[secret]") || strings.Contains(got, token[4:]) || strings.Contains(got, keyLines[2]) {
			t.Fatalf("%v: %.500q", err, got)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		check(t, "", rapid.SampledFrom(secrets).Draw(t, "secret"), func(most int) int { return rapid.IntRange(1, most).Draw(t, "write") })
	})
	for _, secret := range secrets { // at the end of a line that is too long to hold
		for _, size := range []int{25, 500} {
			check(t, strings.Repeat(". ", maxHeld/2-10), secret, func(most int) int { return min(most, size) })
		}
	}
}

func TestOnceShowsEachLineAsOftenAsOnePassPrintsIt(t *testing.T) {
	var out strings.Builder
	once := &Once{To: &out}
	if err := once.Remember(strings.NewReader("a\nb\na\nat 1\n")); err != nil {
		t.Fatal(err)
	}
	_, _ = io.WriteString(once, "b\na\na\nat 2\na\nc")
	if out.String() != "at 2\na\nc" {
		t.Errorf("got %q", out.String())
	}
}

func TestOnceGoesOnWithALineThatAPassLeftUnfinished(t *testing.T) {
	var parts []string
	for _, printed := range []string{"a\n1 ", "a\n1 ", "a\n1 2 ", "a\n1 2 3\n", "a\n1 2 3\nb\n"} {
		var out strings.Builder
		once := &Once{To: &out}
		for _, part := range parts {
			_ = once.Remember(strings.NewReader(part))
		}
		_, _ = io.WriteString(once, printed)
		if parts = append(parts, out.String()); strings.Join(parts, "") != printed {
			t.Fatalf("the log is %q, not %q", parts, printed)
		}
	}
}

func TestASpoolReadsAcrossItsMoveToDisk(t *testing.T) {
	spool := &Spool{Dir: t.TempDir()}
	defer spool.Close()
	long := strings.Repeat("x", maxInMemory)
	_, _ = io.WriteString(spool, "short")
	_, _ = io.WriteString(spool, long)
	if got, err := io.ReadAll(spool.From(2)); err != nil || string(got) != "ort"+long {
		t.Errorf("got %d bytes: %v", len(got), err)
	}
}
