package refs

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/refs/internal/gittest"
	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/crypto/ssh"
)

func TestMain(m *testing.M) { proof.Main(m) }

const trunk = Heads + "main"

var (
	admin       = Actor{Name: "admin"}
	forgeKey    = gittest.Must(ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))))
	testStorage = sync.OnceValue(func() *Storage {
		return gittest.Must(NewStorage(context.Background(), Config{Key: forgeKey}))
	})
)

type fixture struct {
	*Repo
	git gittest.Dir
}

func newFixture(t testing.TB) *fixture {
	f := createIn(t.TempDir())
	t.Cleanup(func() { f.Close() })
	return f
}

func createIn(parent string) *fixture {
	dir := filepath.Join(parent, NewID()+".git")
	return &fixture{gittest.Must(testStorage().Create(dir, "demo", "main", admin)), gittest.Dir(dir)}
}

// reopen is as good as a crash, since Close writes nothing.
func (f *fixture) reopen() {
	f.Close()
	f.Repo = gittest.Must(testStorage().Open(string(f.git)))
}

// putCommit adds a commit with one file.
func putCommit(q *Quarantine, content string, parents ...object.ID) object.ID {
	file := object.Entry{Name: "file", Node: object.Node{Mode: object.ModeFile, ID: q.Put(object.KindBlob, []byte(content))}}
	tree := q.Put(object.KindTree, object.EncodeTree([]object.Entry{file}))
	return gittest.Must(q.PutCommit(ForgeSigner(forgeKey), object.Commit{Tree: tree, Parents: parents, Message: "Test\n"}))
}

func (f *fixture) commit(q *Quarantine, updates ...Update) error {
	_, err := f.Commit(context.Background(), Transaction{Kind: "test", Actor: admin, Updates: updates, Objects: q})
	return err
}

// advance puts a new commit on a ref.
func (f *fixture) advance(ref string) object.ID {
	q, old := f.NewQuarantine(), f.Snapshot().Get(ref)
	defer q.Close()
	id := putCommit(q, NewID(), old)
	return gittest.Must(id, f.commit(q, Update{ref, old, id}))
}

// receive takes what the trunk lacks of source's main, as a thin pack.
func (f *fixture) receive(t gittest.T, source gittest.Dir, extra ...object.ID) (*Quarantine, Update) {
	update := Update{trunk, f.Snapshot().TrunkTip(), source.IDs(t, "", "rev-parse", "main")[0]}
	revisions := "main\n"
	for _, id := range extra {
		revisions += id.String() + "\n"
	}
	if !update.Old.IsZero() {
		revisions += "^" + update.Old.String() + "\n"
	}
	q := f.NewQuarantine()
	gittest.Must(0, q.Receive(context.Background(), strings.NewReader(source.Git(t, revisions, "pack-objects", "--revs", "--thin", "--stdout"))))
	return q, update
}

func (f *fixture) push(t gittest.T, source gittest.Dir, commits int) {
	source.Grow(t, commits)
	q, update := f.receive(t, source)
	defer q.Close()
	gittest.Must(0, f.commit(q, update))
}

// checkRefs compares the refs that stock git sees with those in memory.
func (f *fixture) checkRefs(t gittest.T) {
	t.Helper()
	var want strings.Builder
	for name, id := range f.Snapshot().all() {
		fmt.Fprintln(&want, id, name)
	}
	if got := f.git.Git(t, "", "show-ref"); got != want.String() {
		t.Fatalf("git sees:\n%swant:\n%s", got, &want)
	}
}

func (f *fixture) check(t gittest.T) {
	t.Helper()
	f.checkRefs(t)
	f.git.Git(t, "", "fsck", "--strict")
	verified, err := Verify(context.Background(), string(f.git), forgeKey.PublicKey())
	if left, _ := os.ReadDir(f.scratch); err != nil || verified.Entries != f.Snapshot().Seq() || len(left) > 0 {
		t.Fatalf("verified %d of %d entries: %v; left behind: %v", verified.Entries, f.Snapshot().Seq(), err, left)
	}
}

func (f *fixture) table() map[string]object.ID { return maps.Collect(f.Snapshot().all()) }
