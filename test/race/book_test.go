package race

import (
	"context"
	"crypto/ed25519"
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/queue"
	"github.com/bailey-forge/bailey/places/tasks"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/crypto/ssh"
)

func TestPlacesAndTasksAreLinearizable(t *testing.T) {
	t.Parallel()
	checkLinearizable(t, newLocalRepo(t), proof.Pick(50, 1500))
}

// localRepo is a repository without the server, so its operations are quick, and overlap closely.
type localRepo struct {
	*testing.T
	git    *refs.Repo
	places *places.Store
	queue  *queue.Queue
	key    ssh.Signer
	board  *tasks.Board
	root   object.ID
	task   string
}

func must[V any](value V, err error) V {
	if err != nil {
		panic(err)
	}
	return value
}

func newLocalRepo(t *testing.T) *localRepo {
	key := must(ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))))
	storage := must(refs.NewStorage(t.Context(), refs.Config{Key: key, Log: slog.Default()}))
	r := &localRepo{T: t, key: key, git: must(storage.Create(filepath.Join(t.TempDir(), "demo.git"), "demo", "main", refs.Actor{}))}
	t.Cleanup(r.git.Close)
	jail := must(jailer.New(r.git, jailer.Config{}))
	directory := func(_ context.Context, q identity.Query) (identity.Profile, error) {
		return r.as(q.Actor.Name).Profile, nil
	}
	keyring := func(_ context.Context, q identity.Query) (identity.Principal, error) { return r.as(q.Actor.Name), nil }
	r.places, r.board = places.NewStore(places.Config{Repo: r.git, Jailer: jail, Directory: directory}, refs.ForgeSigner(key), keyring), tasks.NewBoard(r.git, jail)
	r.queue = queue.New(queue.Config{Places: r.places, Forge: refs.ForgeSigner(key), Keyring: keyring})
	t.Cleanup(r.places.Start())
	t.Cleanup(r.board.Stop)
	r.root = must(r.send("admin", "main", object.ID{}))
	r.task = must(r.board.Open(t.Context(), r.as("admin"), tasks.Draft{Title: "Work"})).ID
	return r
}

func (r *localRepo) as(name string) identity.Principal {
	return identity.Principal{Signer: refs.NewSigner(name, r.key), Profile: identity.Profile{
		Pusher:    jailer.Pusher{Actor: refs.Actor{Name: name, Agent: name != "admin"}, Maintainer: name == "admin"},
		MayRevise: func(context.Context, string, string) (bool, error) { return true, nil },
	}}
}

// send pushes a commit that adds a file of its own to the root, so that it conflicts with none.
func (r *localRepo) send(who, branch string, old object.ID) (object.ID, error) {
	objects := r.git.NewQuarantine()
	defer objects.Close()
	file := object.Entry{Name: refs.NewID(), Node: object.Node{Mode: object.ModeFile, ID: objects.Put(object.KindBlob, []byte(refs.NewID()))}}
	files := append(must(object.ReadTree(objects, must(object.TreeOf(objects, r.root)))), file)
	commit := object.Commit{Tree: objects.Put(object.KindTree, object.EncodeTree(files)), Parents: []object.ID{r.root}, Message: "Work\n"}
	id := must(objects.PutCommit(refs.ForgeSigner(r.key), commit))
	outcome, err := r.places.Push(r.Context(), r.as(who), places.Push{Updates: []refs.Update{{Ref: refs.Heads + branch, Old: old, New: id}}, Objects: objects})
	if err == nil && outcome.Verdict != jailer.Promoted {
		r.Errorf("the push was %s: %v", outcome.Verdict, outcome.Findings)
	}
	return id, err
}

// refusal passes on an error, which may not be one that the forge blames on itself.
func (r *localRepo) refusal(err error) error {
	if err != nil && fault.KindOf(err) == fault.Internal {
		r.Error(err)
	}
	return err
}

func digits(id object.ID) string {
	if id.IsZero() {
		return ""
	}
	return id.String()
}

func (r *localRepo) branches() branches {
	at := r.git.Snapshot()
	b := branches{trunk: digits(at.TrunkTip())}
	for i, name := range placeNames {
		b.heads[i] = digits(at.Get(refs.Heads + name))
	}
	return b
}

func (r *localRepo) head(place string) string {
	if p, err := r.places.Find(place); r.refusal(err) == nil && p.State == places.Open {
		return digits(p.Head)
	}
	return ""
}

func (r *localRepo) holder() string { return must(r.board.Find(r.task)).Holder(time.Now()) }

func (r *localRepo) claim(who string) error {
	_, err := r.board.Claim(r.Context(), r.as(who), r.task, time.Hour)
	return r.refusal(err)
}

func (r *localRepo) free() error {
	_, err := r.board.Assign(r.Context(), r.as("admin"), r.task, "", 0)
	return r.refusal(err)
}

func (r *localRepo) push(who, place, old string) (string, error) {
	was, _ := object.ParseID(old) // or zero
	id, err := r.send(who, place, was)
	return digits(id), r.refusal(err)
}

func (r *localRepo) promote(place, head string) (string, error) {
	p, err := r.queue.Promote(r.Context(), r.as("admin"), place, places.Promotion{Head: head})
	return digits(p.Commit), r.refusal(err)
}
