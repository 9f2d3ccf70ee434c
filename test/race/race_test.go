// Package race checks concurrent pushes, promotions, claims and reads for linearizability.
// It leaves out the server, so that it builds quickly under the race detector.
package race

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/tasks"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/crypto/ssh"
)

func TestMain(m *testing.M) { proof.Main(m) }

// state is a repository with two names for Places, and one task.
type state struct {
	heads  [2]object.ID // zero while no Place of that name is open
	landed object.ID    // the head that was promoted last
	holder string
}

// An operation says whether a state explains what it saw, and changes the state as it did.
type operation func(*state) bool

var model = porcupine.Model{
	Init: func() any { return state{} },
	Step: func(before, _, op any) (bool, any) {
		s := before.(state)
		explained := op.(operation)(&s)
		return explained, s
	},
}

type repository struct {
	*testing.T
	git   *refs.Repo
	book  *places.Book
	board *tasks.Board
	root  object.ID
	task  string
	wins  sync.Map // the kinds of write that have succeeded
}

func must[V any](value V, err error) V {
	if err != nil {
		panic(err)
	}
	return value
}

func newRepository(t *testing.T) *repository {
	key := must(ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))))
	storage := must(refs.NewStorage(t.Context(), key, slog.Default()))
	r := &repository{T: t, git: must(storage.Create(filepath.Join(t.TempDir(), "demo.git"), "demo", "main", refs.Actor{}))}
	t.Cleanup(r.git.Close)
	jail := must(jailer.New(r.git))
	directory := func(_ context.Context, actor refs.Actor) (places.Caller, error) { return r.as(actor.Name), nil }
	r.book, r.board = places.NewBook(r.git, jail, directory), tasks.NewBoard(r.git, jail)
	t.Cleanup(r.book.Start(places.Staff{Present: directory, Marker: filepath.Join(t.TempDir(), "queued"), Announce: func() {}, Log: slog.Default()}))
	t.Cleanup(r.board.Stop)
	r.root = must(r.send("admin", "main", object.ID{}))
	r.task = must(r.board.Open(t.Context(), r.as("admin").AtTasks(), tasks.Draft{Title: "Work"})).ID
	return r
}

func (r *repository) as(name string) places.Caller {
	return places.Caller{
		Pusher:    jailer.Pusher{Actor: refs.Actor{Name: name, Agent: name != "admin"}, Maintainer: name == "admin"},
		Signer:    refs.Signer{Name: name, Key: r.git.Forge().Key},
		MayRevise: func(context.Context, places.Place) (bool, error) { return true, nil },
	}
}

// send pushes a commit that adds a file of its own to the root, so that it conflicts with none.
func (r *repository) send(who, branch string, old object.ID) (object.ID, error) {
	objects := r.git.NewQuarantine()
	defer objects.Close()
	file := object.Entry{Name: refs.NewID(), Node: object.Node{Mode: object.ModeFile, ID: objects.Put(object.KindBlob, []byte(refs.NewID()))}}
	files := append(must(object.ReadTree(objects, must(object.TreeOf(objects, r.root)))), file)
	commit := object.Commit{Tree: objects.Put(object.KindTree, object.EncodeTree(files)), Parents: []object.ID{r.root}, Message: "Work\n"}
	id := must(objects.PutCommit(r.git.Forge(), commit))
	outcome, err := r.book.Push(r.Context(), r.as(who), places.Push{Updates: []refs.Update{{Ref: refs.Heads + branch, Old: old, New: id}}, Objects: objects})
	if err == nil && outcome.Verdict != jailer.Promoted {
		r.Errorf("the push was %s: %v", outcome.Verdict, outcome.Findings)
	}
	return id, err
}

// write is an operation that must succeed exactly when the state allows it.
func (r *repository) write(kind string, err error, allowed func(*state) bool, effect func(*state)) operation {
	if err == nil {
		r.wins.Store(kind, true)
	} else if fault.KindOf(err) == fault.Internal {
		r.Errorf("%s: %v", kind, err)
	}
	return func(s *state) bool {
		if err != nil {
			return !allowed(s) || errors.Is(err, refs.ErrStale) // it lost too many races, and says to try again
		}
		defer effect(s)
		return allowed(s)
	}
}

func (r *repository) act(who string, random *rand.Rand) operation {
	i := random.IntN(len(state{}.heads))
	name, at := fmt.Sprint("place-", i), r.git.Snapshot()
	seen := at.Get(refs.Heads + name)
	unmoved := func(s *state) bool { return s.heads[i] == seen }
	switch choice := random.IntN(8); {
	case choice == 0:
		var landed object.ID
		if parents := must(object.ReadCommit(r.git, at.TrunkTip())).Parents; len(parents) == 2 {
			landed = parents[1]
		}
		heads := [2]object.ID{at.Get(refs.Heads + "place-0"), at.Get(refs.Heads + "place-1")}
		return func(s *state) bool { return s.heads == heads && s.landed == landed }
	case choice == 1:
		p, _ := r.book.Find(name) // none may have been opened yet
		if p.State != places.Open {
			p.Head = object.ID{}
		}
		return func(s *state) bool { return s.heads[i] == p.Head }
	case choice == 2:
		holder := must(r.board.Find(r.task)).Holder(time.Now())
		return func(s *state) bool { return s.holder == holder }
	case choice == 3:
		_, err := r.board.Claim(r.Context(), r.as(who).AtTasks(), r.task, time.Hour)
		return r.write("claim", err, func(s *state) bool { return s.holder == "" || s.holder == who }, func(s *state) { s.holder = who })
	case choice == 4:
		_, err := r.board.Assign(r.Context(), r.as("admin").AtTasks(), r.task, "")
		return r.write("free", err, func(*state) bool { return true }, func(s *state) { s.holder = "" })
	case choice == 5 && !seen.IsZero():
		_, err := r.book.Promote(r.Context(), r.as("admin"), name, places.Promotion{Head: seen.String()})
		return r.write("promote", err, unmoved, func(s *state) { s.heads[i], s.landed = object.ID{}, seen })
	}
	id, err := r.send(who, name, seen)
	return r.write("push", err, unmoved, func(s *state) { s.heads[i] = id })
}

func (r *repository) allKindsWon() bool {
	return !slices.ContainsFunc([]string{"push", "promote", "claim", "free"}, func(kind string) bool {
		_, won := r.wins.Load(kind)
		return !won
	})
}

func TestPlacesAndTasksAreLinearizable(t *testing.T) {
	r := newRepository(t)
	var clock atomic.Int64
	var clients sync.WaitGroup
	histories := make([][]porcupine.Operation, 5)
	for client := range histories {
		clients.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(client)))
			for n := 0; n < proof.Pick(60, 1500) || (!r.allKindsWon() && n < 5000); n++ {
				op := porcupine.Operation{ClientId: client, Call: clock.Add(1), Output: r.act(fmt.Sprint("agent-", client), random), Return: clock.Add(1)}
				histories[client] = append(histories[client], op)
			}
		})
	}
	clients.Wait()
	if !r.allKindsWon() {
		t.Error("a kind of write never succeeded")
	}
	if !porcupine.CheckOperations(model, slices.Concat(histories...)) {
		t.Error("no order of the operations explains their results")
	}
}
