// Package crash proves that nothing acknowledged is lost: not to a crash, a failing disk or a power cut.
package crash

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestMain(m *testing.M) { proof.Main(m) }

// world is a new repository in a running forge.
type world struct {
	*testing.T
	*rig.Forge
	agent *rig.Actor
	peer  func() *rig.Forge // which is started when it is first needed, and never fails
	repo  string
}

// change is something that a user asks of the forge.
type change struct {
	// attempt reports whether the forge acknowledged the change.
	attempt func() bool
	// present reports whether the change is whole. It fails the test if only a part is there.
	present func() bool
	// background says that the forge acknowledges the change first, and completes it later.
	background bool
}

type scenario struct {
	name    string
	prepare func(world) change
}

var scenarios = []scenario{
	{"push", push}, {"held push", heldPush}, {"release", release}, {"promotion", promotion}, {"import and repack", importAndRepack},
	{"episode", episode}, {"step", step}, {"pull from a home", pull}, {"take an outbox", take}, {"large file", largeFile}, {"purge", purge},
}

type listed struct {
	ID, State, Verdict string
	Steps              []struct{}
}

func (w world) list(words ...string) []listed { return rig.JSON[[]listed](w.Admin, words...) }

// work makes a commit in the agent's clone of a new repository.
func (w world) work(files rig.Files) (*rig.Clone, string) {
	c := w.Seed(w.repo, rig.Files{"README.md": "A demo.\n"}, w.agent)
	c.Actor = w.agent
	return c, c.Commit("Work", files)
}

func (w world) allOrNone(parts ...bool) bool {
	w.Helper()
	for _, part := range parts {
		if part != parts[0] {
			w.Fatalf("only a part of the change is there: %v", parts)
		}
	}
	return parts[0]
}

func push(w world) change {
	c, head := w.work(rig.Files{"a/b.txt": "work\n"})
	return change{
		attempt: func() bool { return c.Git("push", "origin", "HEAD:one", "HEAD:two").Status == 0 },
		present: func() bool {
			refs, places := c.Git("ls-remote", "origin").OK(), w.list("place", "list", w.repo)
			return w.allOrNone(strings.Contains(refs, head+"\trefs/heads/one"), strings.Contains(refs, head+"\trefs/heads/two"), len(places) > 0, len(places) == 2)
		},
	}
}

func heldPush(w world) change {
	c, head := w.work(rig.Files{".agents/setup": "echo ready\n"})
	return change{
		attempt: func() bool { return strings.Contains(c.Git("push", "origin", "HEAD:setup").Stderr, "held push") },
		present: func() bool {
			w.Admin.Clone(w.repo).Git("fetch", "origin", head).Refused("not our ref")
			held := w.list("push", "list", w.repo, "--verdict", "held")
			return w.allOrNone(len(held) > 0, len(held) == 1 && strings.Contains(w.Admin.Run("push", "show", w.repo, held[0].ID).OK(), "+echo ready"))
		},
	}
}

func release(w world) change {
	if !heldPush(w).attempt() {
		w.Fatal("the push was not held")
	}
	id := w.list("push", "list", w.repo, "--verdict", "held")[0].ID
	return change{
		attempt: func() bool { return w.Admin.Run("push", "promote", w.repo, id).Status == 0 },
		present: func() bool {
			verdict := rig.JSON[listed](w.Admin, "push", "show", w.repo, id).Verdict
			return w.allOrNone(verdict != "held", verdict == "promoted", len(w.list("place", "list", w.repo)) == 1)
		},
	}
}

func promotion(w world) change {
	c, _ := w.work(rig.Files{"work.txt": "work\n"})
	c.Git("push", "origin", "HEAD:work").OK()
	trunk := w.Admin.Clone(w.repo)
	before := trunk.Commit("Move the trunk, so that git must merge", rig.Files{"other.txt": "other\n"})
	trunk.Git("push").OK()
	return change{
		attempt: func() bool { return w.Admin.Run("place", "promote", w.repo, "work").Status == 0 },
		present: func() bool {
			refs, place := c.Git("ls-remote", "origin").OK(), rig.JSON[listed](w.Admin, "place", "show", w.repo, "work")
			return w.allOrNone(!strings.Contains(refs, before), !strings.Contains(refs, "refs/heads/work"), place.State == "promoted")
		},
	}
}

func episode(w world) change {
	c, _ := w.work(nil)
	return change{
		attempt: func() bool {
			return w.agent.Run("memory", "add", w.repo, "The demo needs no setup", "--json").Status == 0
		},
		present: func() bool {
			c.Git("fetch", "origin", "+refs/bailey/*:refs/bailey/*").OK()
			stored := c.Git("for-each-ref", "refs/bailey/memory").OK() != ""
			rig.Eventually(w.T, "recall agrees with the refs", func() bool { return stored == (len(w.list("memory", "recall", w.repo, "setup")) == 1) })
			return stored
		},
	}
}

// importAndRepack brings enough objects for a full repack, and waits for that to end, however it does.
func importAndRepack(w world) change {
	w.Admin.Run("repo", "create", w.repo).OK()
	c := w.Admin.Clone(w.repo)
	var history strings.Builder
	for i := range 350 {
		fmt.Fprintf(&history, "commit refs/heads/main\ncommitter Test <test@example.com> %d +0000\ndata 0\nM 100644 inline file\ndata <<END\n%d\nEND\n", 1e9+i, i)
	}
	load := w.Admin.Command(c.Dir, "git", "fast-import", "--quiet")
	load.Stdin = strings.NewReader(history.String())
	rig.Run(w.T, load).OK()
	return change{
		attempt: func() bool {
			if c.Git("push", "origin", "main").Status != 0 {
				return false
			}
			rig.Eventually(w.T, "the repack ends", func() bool {
				log := w.Log()
				return !alive(w.Forge) || strings.Contains(log, "repacked repo="+w.repo+" ") || strings.Contains(log, `"repack failed" repo=`+w.repo+" ")
			})
			return true
		},
		present: func() bool { return c.Git("ls-remote", "origin", "main").OK() != "" },
	}
}

// largeFile is a push whose LFS object is uploaded first.
func largeFile(w world) change {
	c, _ := w.work(nil)
	c.Git("lfs", "install", "--local").OK()
	head := c.Commit("Add a large file", rig.Files{".gitattributes": "*.bin filter=lfs -text\n", "large.bin": "Not so very large.\n"})
	return change{
		attempt: func() bool {
			return c.Git("-c", "lfs.locksverify=false", "-c", "lfs.transfer.maxretries=1", "-c", "lfs.transfer.maxretrydelay=0", "push", "origin", "HEAD:large").Status == 0
		},
		present: func() bool {
			if !strings.Contains(c.Git("ls-remote", "origin").OK(), head) {
				return false
			}
			c.Git("-c", "lfs.storage="+w.TempDir(), "lfs", "fetch", "origin", head).OK()
			return true
		},
	}
}

// purge erases a text from the trunk and a Place. Once its transaction stands, a restart must finish the erasing.
func purge(w world) change {
	const text = "correct-horse-staple"
	c := w.Seed(w.repo, rig.Files{"config.ini": "pass " + text + "\n"})
	trunk, blob := c.Git("rev-parse", "HEAD").OK(), c.Git("rev-parse", "HEAD:config.ini").OK()
	place := c.Commit("Work", rig.Files{"work.txt": "work\n"})
	c.Git("push", "origin", "HEAD:work").OK()
	pid := w.Pid()
	return change{
		attempt: func() bool { return w.Admin.Run("repo", "purge", w.repo, "--secret", text, "--yes").Status == 0 },
		present: func() bool {
			refs := c.Git("ls-remote", "origin").OK()
			rewritten := w.allOrNone(!strings.Contains(refs, trunk), !strings.Contains(refs, place))
			if w.Pid() != pid {
				w.allOrNone(rewritten, w.stored().Git("cat-file", "-e", blob).Status != 0)
			}
			return rewritten
		},
	}
}

// stored is the forge's own copy of the repository.
func (w world) stored() *rig.Clone {
	dirs, _ := filepath.Glob(filepath.Join(w.Data, "repos", w.repo+".*.git"))
	return &rig.Clone{Dir: dirs[0], Actor: w.Admin}
}
