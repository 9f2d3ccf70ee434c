package memory

import (
	"context"
	"crypto/ed25519"
	"encoding/json"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/queue"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/crypto/ssh"
)

// world is a repository with its memory, on a forge that is never quiet.
type world struct {
	*Store
	queue        *queue.Queue
	t            testing.TB
	admin, agent identity.Principal
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func caller(name string, agent bool) identity.Principal {
	_, key, _ := ed25519.GenerateKey(nil)
	return identity.Principal{Signer: refs.NewSigner(name, must(ssh.NewSignerFromKey(key))), Profile: identity.Profile{
		Pusher:    jailer.Pusher{Actor: refs.Actor{Name: name, Agent: agent}, Maintainer: !agent},
		MayRevise: func(_ context.Context, _, owner string) (bool, error) { return !agent || owner == name, nil },
	}}
}

var (
	forgeKey = must(ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))))
	forge    = refs.ForgeSigner(forgeKey)
)

func newWorld(t testing.TB) *world {
	w := &world{t: t, admin: caller("admin", false), agent: caller("agent-1", true)}
	log := slog.New(slog.NewTextHandler(t.Output(), nil))
	storage := must(refs.NewStorage(t.Context(), refs.Config{Key: forgeKey, Log: log}))
	repo := must(storage.Create(filepath.Join(t.TempDir(), "demo.git"), "demo", "main", w.admin.Actor))
	jail := must(jailer.New(repo, jailer.Config{}))
	directory := func(context.Context, identity.Query) (identity.Profile, error) { return w.agent.Profile, nil }
	keyring := func(context.Context, identity.Query) (identity.Principal, error) { return w.agent, nil }
	book := places.NewStore(places.Config{Repo: repo, Jailer: jail, Directory: directory}, forge, keyring)
	w.queue = queue.New(queue.Config{Places: book, Forge: forge, Keyring: keyring})
	w.Store = Open(Config{Repo: repo, Jailer: jail, Places: book, Forge: forge, Log: log, Busy: func() bool { return true }})
	t.Cleanup(func() {
		w.Close()
		repo.Close()
	})
	return w
}

// change is a commit that writes some files, and deletes those that it leaves empty.
type change struct {
	message string
	files   map[string]string
}

func withFile(q *refs.Quarantine, tree object.ID, path, content string) object.Node {
	name, rest, nested := strings.Cut(path, "/")
	old := must(object.Lookup(q, tree, name))
	entries := slices.DeleteFunc(must(object.ReadTree(q, tree)), func(e object.Entry) bool { return e.Name == name })
	if nested {
		entries = append(entries, object.Entry{Name: name, Node: withFile(q, old.ID, rest, content)})
	} else if content != "" {
		entries = append(entries, object.Entry{Name: name, Node: object.Node{Mode: object.ModeFile, ID: q.Put(object.KindBlob, []byte(content))}})
	}
	return object.Node{Mode: object.ModeDir, ID: q.Put(object.KindTree, object.EncodeTree(entries))}
}

func (w *world) push(by identity.Principal, branch string, changes ...change) {
	w.t.Helper()
	at, q := w.config.Repo.Snapshot(), w.config.Repo.NewQuarantine()
	defer q.Close()
	u := refs.Update{Ref: refs.Heads + branch, Old: at.Get(refs.Heads + branch), New: at.Get(refs.Heads + branch)}
	if u.Old.IsZero() {
		u.New = at.TrunkTip()
	}
	for _, c := range changes {
		tree := must(object.TreeOf(q, u.New))
		for path, content := range c.files {
			tree = withFile(q, tree, path, content).ID
		}
		u.New = must(q.PutCommit(by.Signer, object.Commit{Tree: tree, Parents: []object.ID{u.New}, Message: c.message + "\n"}))
	}
	if outcome := must(w.config.Places.Push(w.t.Context(), by, places.Push{Updates: []refs.Update{u}, Objects: q})); outcome.Verdict != jailer.Promoted {
		w.t.Fatalf("the push was %s: %v", outcome.Verdict, outcome.Findings)
	}
}

func (w *world) add(by identity.Principal, d Draft) string { return must(w.Add(w.t.Context(), by, d)) }

func (w *world) importAll(by identity.Principal, drafts []Draft) []string {
	var lines strings.Builder
	for _, d := range drafts {
		lines.Write(append(must(json.Marshal(struct{ Text, Thread string }{d.Text, d.Thread})), '\n'))
	}
	return must(w.Import(w.t.Context(), by, "", lines.String()))
}

func (w *world) recall(question string, limit int) (ids []string) {
	for _, e := range must(w.Recall(w.t.Context(), question, limit, "")) {
		ids = append(ids, e.ID)
	}
	return ids
}
