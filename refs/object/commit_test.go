package object_test

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/refs/internal/gittest"
	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/crypto/ssh"
	"pgregory.net/rapid"
)

var (
	awkwardText = rapid.StringOf(rapid.RuneFrom([]rune("aé日 <>\n\x00")))
	signer      = gittest.Must(ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))))
)

func TestGitReadsWhatIsEncoded(t *testing.T) {
	s := newStore(t)
	root := s.put(object.KindCommit, commitAt(1, "Root\n").Encode())
	rapid.Check(t, func(t *rapid.T) {
		c := commitAt(1, awkwardText.Draw(t, "message"), root)
		zone := time.FixedZone("", 900*rapid.IntRange(-48, 56).Draw(t, "zone"))
		c.Author = object.Person{
			Name: "a" + awkwardText.Draw(t, "name"), Email: awkwardText.Draw(t, "email"),
			When: time.Unix(rapid.Int64Range(1e5, 4e9).Draw(t, "time"), 0).In(zone),
		}
		id := s.put(object.KindCommit, c.Encode())
		read := gittest.Must(object.ReadCommit(s, id))
		got := fmt.Sprintf("%s|%s|%s|%s|%s|%s\n", read.Tree, read.Parents[0], read.Author.Name, read.Author.Email,
			read.Author.When.Format("2006-01-02 15:04:05 -0700"), read.Message)
		if want := s.Git(t, "", "log", "-1", "--format=%T|%P|%an|%ae|%ai|%B", id.String()); got != want || !read.Author.When.Equal(c.Author.When) {
			t.Fatalf("read %q, git reads %q", got, want)
		}
	})
	s.Git(t, "", "fsck", "--strict")
}

func TestSignaturesAgreeWithGit(t *testing.T) {
	s := newStore(t)
	allowed := filepath.Join(t.TempDir(), "allowed_signers")
	gittest.Must(0, os.WriteFile(allowed, append([]byte("test@example.com "), ssh.MarshalAuthorizedKey(signer.PublicKey())...), 0o600))
	signed := gittest.Must(commitAt(1, "Subject\n\ngpgsig in the message\n and more\n").Sign(signer))
	for name, c := range map[string]struct {
		data  []byte
		valid bool
	}{
		"signed":       {signed, true},
		"unsigned":     {commitAt(1, "gpgsig x\n").Encode(), false},
		"new message":  {bytes.Replace(signed, []byte("and more"), []byte("and less"), 1), false},
		"new author":   {bytes.Replace(signed, []byte("Test"), []byte("Best"), 1), false},
		"added header": {bytes.Replace(signed, []byte("\n\nSubject"), []byte("\nextra header\n\nSubject"), 1), false},
	} {
		key, err := object.SignedBy(c.data)
		gitErr := s.Command("", "-c", "gpg.ssh.allowedSignersFile="+allowed, "verify-commit", s.put(object.KindCommit, c.data).String()).Run()
		if (err == nil) != c.valid || (gitErr == nil) != c.valid || (c.valid && !bytes.Equal(key.Marshal(), signer.PublicKey().Marshal())) {
			t.Errorf("%s: SignedBy says %v, git says %v", name, err, gitErr)
		}
	}
}

func TestAParentCountsOnlyAfterTheTree(t *testing.T) {
	s := newStore(t)
	root := s.put(object.KindCommit, commitAt(1, "Root\n").Encode())
	late := s.put(object.KindCommit, bytes.Replace(commitAt(2, "Late\n").Encode(), []byte("\n\n"), fmt.Appendf(nil, "\nparent %s\n\n", root), 1))
	if parents := gittest.Must(object.ReadCommit(s, late)).Parents; len(parents) != 0 || len(s.IDs(t, "", "rev-list", late.String())) != 1 {
		t.Errorf("parents: %v", parents)
	}
}

func TestPeelStopsAtALoop(t *testing.T) {
	loop := object.ID{1}
	_, _, _, err := object.Peel(memory{loop: {object.KindTag, fmt.Appendf(nil, "object %s\ntype tag\n", loop)}}, loop)
	if !errors.As(err, new(*object.MalformedError)) {
		t.Errorf("got %v", err)
	}
}

func FuzzCommit(f *testing.F) {
	f.Add(gittest.Must(commitAt(1, "Signed\n", object.ID{1}, object.ID{2}).Sign(signer)))
	f.Add(fmt.Appendf(nil, "tree %s\nauthor <> 99999999999999999999 +9999\ngpgsig \n \n", object.EmptyTree))
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := object.SignedBy(data); err == nil && !bytes.Contains(data, []byte("gpgsig ")) {
			t.Fatal("a commit with no signature passed")
		}
		c, err := object.ParseCommit(object.ID{}, data)
		if err != nil {
			return
		}
		again, err := object.ParseCommit(object.ID{}, c.Encode())
		if err != nil || again.Tree != c.Tree || !slices.Equal(again.Parents, c.Parents) || strings.Contains(c.Subject(), "\n") {
			t.Fatalf("%+v came back as %+v, %v", c, again, err)
		}
	})
}

func FuzzTag(f *testing.F) {
	f.Add(fmt.Sprintf("object %s\ntype tree\ntag v1\n\nOne\n", object.EmptyTree))
	f.Fuzz(func(t *testing.T, data string) {
		target, kind, err := object.TagTarget(object.ID{}, []byte(data))
		if start := fmt.Sprintf("object %s\ntype %s", target, kind); err == nil && !strings.EqualFold(data[:len(start)], start) {
			t.Fatalf("%q does not start with %q", data, start)
		}
	})
}

func TestACommitIsReadInTheEncodingThatItDeclares(t *testing.T) {
	for _, c := range []struct{ encoding, stored, want string }{
		{"ISO-8859-1", "Gr\xf6\xdfe", "Größe"},
		{"Shift_JIS", "\x93\xfa\x96\x7b", "日本"},
		{"UTF-8", "Größe", "Größe"},
		{"UTF-8", "Gr\xf6\xdfe", "Gr\xf6\xdfe"},
		{"UTF-16", "plain", "plain"},
		{"unheard-of", "Gr\xf6\xdfe", "Gr\xf6\xdfe"},
	} {
		person := c.stored + " <a@example.com> 1 +0000\n"
		data := "tree " + object.EmptyTree.String() + "\nauthor " + person + "committer " + person + "encoding " + c.encoding + "\n\n" + c.stored
		if got, err := object.ParseCommit(object.ID{}, []byte(data)); err != nil || got.Message != c.want || got.Author.Name != c.want {
			t.Errorf("%s gave %q by %q: %v", c.encoding, got.Message, got.Author.Name, err)
		}
	}
}
