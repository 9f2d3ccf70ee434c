package jailer

import (
	"context"
	"crypto/ed25519"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/crypto/ssh"
)

var (
	agent      = Pusher{Actor: refs.Actor{Name: "agent-1", Agent: true, Owner: "admin"}}
	writer     = Pusher{Actor: refs.Actor{Name: "writer"}}
	maintainer = Pusher{Actor: refs.Actor{Name: "admin"}, Maintainer: true}

	// token is made up, and in two parts so that no scanner stops this file.
	token = "ghp_" + "Zq7Rk2Vx9Lm4Tc8Bn1Hw6Yd3Fs5Gj0PaUe2K"
)

const (
	workflow    = ".github/workflows/ci.yml"
	emptyFolder = "<empty folder>"
	submoduleOf = "<submodule with the hash of> "
)

type files map[string]string

func (f files) with(more files) files {
	all := maps.Clone(f)
	maps.Copy(all, more)
	return all
}

// PurgeSecret is set by purge_test.go. Tests in this package cannot import purge, which imports it.
var PurgeSecret func(ctx context.Context, jail *Jailer, secret string) (refs.Entry, error)

// fixture is a repository whose trunk has a policy, and a quarantine to write commits into.
type fixture struct {
	*Jailer
	t       testing.TB
	objects *refs.Quarantine
	base    files
	trunk   object.ID
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// ForgeKey is exported for the tests that purge.
var ForgeKey = must(ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))))

func newFixture(t testing.TB, rules string) *fixture {
	storage := must(refs.NewStorage(t.Context(), refs.Config{Key: ForgeKey}))
	repo := must(storage.Create(filepath.Join(t.TempDir(), "demo"), "demo", "main", maintainer.Actor))
	t.Cleanup(repo.Close)
	c := &fixture{Jailer: must(New(repo, Config{})), t: t, objects: repo.NewQuarantine(), base: files{"README.md": "A demo.\n"}}
	if rules != "" {
		c.base[".bailey/policy.yaml"] = rules
	}
	c.trunk = c.commit(c.base)
	c.admit(c.judge(maintainer, "main", c.trunk), "")
	return c
}

func (c *fixture) tree(content files) object.ID {
	var entries []object.Entry
	folders := map[string]files{}
	for path, text := range content {
		node := object.Node{Mode: object.ModeFile}
		if folder, rest, nested := strings.Cut(path, "/"); nested {
			folders[folder] = files{rest: text}.with(folders[folder])
			continue
		} else if target, ok := strings.CutPrefix(text, submoduleOf); ok {
			node = object.Node{Mode: object.ModeSubmodule, ID: object.Sum(object.KindBlob, []byte(target))}
		} else if text == emptyFolder {
			node = object.Node{Mode: object.ModeDir, ID: c.tree(nil)}
		} else {
			node.ID = c.objects.Put(object.KindBlob, []byte(text))
		}
		entries = append(entries, object.Entry{Name: path, Node: node})
	}
	for name, inside := range folders {
		entries = append(entries, object.Entry{Name: name, Node: object.Node{Mode: object.ModeDir, ID: c.tree(inside)}})
	}
	return c.objects.Put(object.KindTree, object.EncodeTree(entries))
}

func (c *fixture) commit(content files, parents ...object.ID) object.ID {
	who := refs.Person("test", time.Unix(1e9, 0))
	return c.objects.Put(object.KindCommit, object.Commit{Tree: c.tree(content), Parents: parents, Author: who, Committer: who, Message: "Work\n"}.Encode())
}

// after makes a commit that has the trunk's first files and these.
func (c *fixture) after(parent object.ID, more files) object.ID {
	return c.commit(c.base.with(more), parent)
}

func (c *fixture) judge(by Pusher, branch string, tip object.ID, waivers ...Waiver) *Judgement {
	at, ref := c.repo.Snapshot(), refs.Heads+branch
	push := Push{At: at, Objects: c.objects, Pusher: by, Updates: []Update{{Update: refs.Update{Ref: ref, Old: at.Get(ref), New: tip}, Waivers: waivers}}}
	if at.TrunkTip().IsZero() {
		push.Trunk = branch
	}
	return must(c.Judge(c.t.Context(), push))
}

func (c *fixture) admit(judged *Judgement, id string) {
	must(c.Commit(c.t.Context(), judged, refs.Transaction{Kind: "push", Actor: maintainer.Actor, Push: id}))
}

// release lets a held push in, and returns the waiver that its Place would keep.
func (c *fixture) release(judged *Judgement) Waiver {
	c.t.Helper()
	if judged.Verdict != Held {
		c.t.Fatalf("the push is %s, not held", judged.Verdict)
	}
	u := judged.push.Updates[0]
	waiver := Waiver{Trunk: c.trunk, Old: u.Old, New: u.New, Released: judged.Release()}
	c.admit(judged, "")
	return waiver
}

func (c *fixture) promotion(head object.ID, content files, squash bool, waivers ...Waiver) *Judgement {
	result := c.commit(c.base.with(content), c.trunk, head)
	return must(c.JudgePromotion(c.t.Context(), Promotion{
		At: c.repo.Snapshot(), Objects: c.objects, Author: agent, Branch: "work", Head: head, Result: result, Squash: squash, Waivers: waivers,
	}))
}

// expect checks exactly which rules fired.
func (c *fixture) expect(judged *Judgement, rules ...string) *Judgement {
	c.t.Helper()
	var fired []string
	for _, f := range judged.Findings {
		fired = append(fired, f.Rule)
	}
	if fired = slices.Compact(slices.Sorted(slices.Values(fired))); !slices.Equal(fired, rules) || (judged.Verdict == Promoted) != (len(rules) == 0) {
		c.t.Fatalf("want %v, got %s: %v", rules, judged.Verdict, judged.Findings)
	}
	return judged
}
