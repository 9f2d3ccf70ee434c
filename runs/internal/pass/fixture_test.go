package pass_test

import (
	"context"
	"crypto/ed25519"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs"
	"github.com/bailey-forge/bailey/runs/internal/inside"
	"github.com/bailey-forge/bailey/runs/internal/journal"
	"github.com/bailey-forge/bailey/runs/internal/pass"
	"github.com/bailey-forge/bailey/sandbox"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// forge is a repository whose runs have a function in place of a sandbox. They wait until its runner begins.
type forge struct {
	*runs.Manager
	t      *testing.T
	runner *runs.Runner
	stored *journal.Repo
	admin  identity.Principal
	script func(*shell)
	done   []string // the steps' commands and the writes that were carried out
	dir    string   // the Manager's

	duringWrite func()
}

func newForge(t *testing.T, script func(*shell), options ...func(*runs.Config)) *forge {
	dir, log := t.TempDir(), slog.New(slog.NewTextHandler(t.Output(), nil))
	key := must(ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))))
	f := &forge{t: t, script: script, dir: filepath.Join(dir, "runs", "demo.git"), admin: identity.Principal{Signer: refs.NewSigner("admin", key), Profile: identity.Profile{
		Pusher:    jailer.Pusher{Actor: refs.Actor{Name: "admin"}, Maintainer: true},
		MayRevise: func(context.Context, string, string) (bool, error) { return true, nil },
	}}}
	git := must(must(refs.NewStorage(t.Context(), refs.Config{Key: key, Log: log})).Create(filepath.Join(dir, "demo.git"), "demo", "main", f.admin.Actor))
	t.Cleanup(git.Close)
	jail := must(jailer.New(git, jailer.Config{}))
	directory := func(context.Context, identity.Query) (identity.Profile, error) { return f.admin.Profile, nil }
	keyring := func(context.Context, identity.Query) (identity.Principal, error) { return f.admin, nil }
	book := places.NewStore(places.Config{Repo: git, Jailer: jail, Directory: directory}, refs.ForgeSigner(key), keyring)
	f.stored = &journal.Repo{Name: "demo", Git: git, Jailer: jail, Places: book, Forge: refs.ForgeSigner(key), Announce: func() {}}
	objects := git.NewQuarantine()
	defer objects.Close()
	root := must(objects.PutCommit(f.admin.Signer, object.Commit{Tree: objects.Put(object.KindTree, nil), Message: "Start\n"}))
	must(book.Push(t.Context(), f.admin, places.Push{Updates: []refs.Update{{Ref: refs.Heads + "main", New: root}}, Objects: objects}))

	tools := filepath.Join(dir, "tools")
	must(0, os.MkdirAll(filepath.Join(tools, "bin"), 0o755))
	must(0, os.WriteFile(filepath.Join(tools, "bin", "codex"), nil, 0o700))
	config := runs.Config{Executor: executor{forge: f}, Dir: filepath.Dir(f.dir), Objects: func(id string) string { return refs.ObjectsIn(filepath.Join(dir, id)) },
		Mounts: []string{tools}, Log: log, Announce: func() {}, ParseDuration: time.ParseDuration,
		Writes: func(words []string) string { return strings.Join(words[:2], " ") },
		Provider: func(context.Context, runs.Run) (runs.Provider, error) {
			return runs.Provider{Kind: "openai"}, nil
		},
	}
	for _, option := range options {
		option(&config)
	}
	f.runner = runs.NewRunner(config)
	t.Cleanup(f.runner.Stop)
	session := runs.Session{End: func() {}, Serve: func(_ context.Context, words []string, _ io.Reader, _, _ io.Writer) int {
		if f.done = append(f.done, strings.Join(words, " ")); f.duringWrite != nil {
			f.duringWrite()
		}
		return 0
	}}
	f.Manager = must(f.runner.Open(runs.Repository{Name: "demo", ID: "demo.git", Git: git, Jailer: jail, Places: book, Forge: f.stored.Forge,
		Origin:  runs.Origin{Handler: http.NotFoundHandler(), Access: func(context.Context) (string, error) { return "", nil }},
		Keyring: keyring,
		Enter:   func(ctx context.Context, _ runs.Run) (context.Context, runs.Session, error) { return ctx, session, nil },
	}))
	t.Cleanup(f.Close)
	return f
}

// start takes over the counts of an earlier run, as a fork does.
func (f *forge) start(place string, earlier runs.Run) (runs.View, error) {
	return f.Start(f.t.Context(), runs.Request{By: f.admin.Actor, As: f.admin.Actor, Place: place, Command: []string{"script"}, After: runs.Record{Run: earlier}})
}

// queueCopies starts runs like another in one transaction, since one for each takes seconds.
func (f *forge) queueCopies(r runs.Record, count int) {
	objects := f.stored.Git.NewQuarantine()
	defer objects.Close()
	var updates []refs.Update
	for range count {
		r.Run.ID = journal.NewID(time.Now())
		id := must(objects.PutCommit(f.admin.Signer, object.Commit{Tree: r.Files, Message: must(refs.RecordMessage("Run", r))}))
		updates = append(updates, refs.Update{Ref: journal.RefPrefix + r.Run.ID, New: id}, refs.Update{Ref: journal.ActivePrefix + r.Run.ID, New: id})
	}
	must(f.stored.Jailer.Admit(f.t.Context(), refs.Transaction{Kind: r.Kind, Actor: r.By, Updates: updates, Objects: objects}))
	must(0, f.Resume())
}

// expect waits for a run to end.
func (f *forge) expect(id string, state runs.State, reason ...string) runs.View {
	f.t.Helper()
	v := must(f.Wait(f.t.Context(), id, nil, 0))
	if v.Run.State != state {
		f.t.Fatalf("the run is %s, not %s: %s", v.Run.State, state, v.Run.Reason)
	}
	f.says(v.Run.Reason.String(), reason...)
	return v
}

func (f *forge) says(said string, phrases ...string) {
	f.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(said, phrase) {
			f.t.Errorf("%q does not say %q", said, phrase)
		}
	}
}

// executor runs git in real sandboxes, and a function in place of the command.
type executor struct {
	sandbox.Native
	forge *forge
}

func (executor) Probe(context.Context) error { return nil }

func (e executor) Start(ctx context.Context, spec sandbox.Spec) (sandbox.Process, error) {
	if spec.Socket == nil {
		return e.Native.Start(ctx, spec)
	}
	s, listener := &shell{forge: e.forge, ctx: ctx, dir: spec.Workspace}, must(net.Listen("tcp", "127.0.0.1:0"))
	s.address = listener.Addr().String()
	s.running.Go(func() { spec.Socket(listener) })
	s.running.Go(func() {
		defer listener.Close()
		e.forge.script(s)
	})
	return s, nil
}

// shell is a script at work, which exits with 0 unless its pass is ended.
type shell struct {
	sandbox.Process // nothing enters or dials it
	forge           *forge
	ctx             context.Context
	dir             string // the checkout
	address         string
	running         sync.WaitGroup
}

func (*shell) Freeze() error { return nil }
func (*shell) Thaw() error   { return nil }

func (s *shell) Wait() (sandbox.Result, error) {
	s.running.Wait()
	return sandbox.Result{}, context.Cause(s.ctx)
}

// bailey sends a command with JSON as its input. The command of a step only succeeds, unless it is bailey too.
func (s *shell) bailey(line string, input any) (said string, exit int) {
	socket := must(net.Dial("tcp", s.address))
	defer socket.Close()
	defer context.AfterFunc(s.ctx, func() { socket.Close() })()
	conn := &inside.Conn{Stream: socket}
	err := conn.SendCommand(strings.Fields(line), nil)
	if err == nil && !slices.ContainsFunc(pass.Verbs(), func(v pass.Verb) bool { return strings.HasPrefix(line, v.Name) }) { // they read none
		err = conn.Send(inside.Stdin, must(json.Marshal(input)))
		_ = conn.Send(inside.Stdin, nil) // the answer need not wait for this
	}
	for words := []string(nil); err == nil; {
		var kind inside.Kind
		var payload []byte
		switch kind, payload, err = conn.Receive(); kind {
		case inside.Word:
			words = append(words, string(payload))
		case inside.Run:
			if s.forge.done = append(s.forge.done, strings.Join(words, " ")); words[0] == "bailey" {
				s.bailey(strings.Join(words[1:], " "), nil)
			}
			err = conn.Send(inside.Exit, []byte{0})
		case inside.Stdout, inside.Stderr:
			said += string(payload)
		case inside.Exit:
			return said, int(payload[0])
		}
	}
	return said, 1
}
