package workspace

import (
	"crypto/ed25519"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/crypto/ssh"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) { proof.Main(m) }

func quarantine(t *testing.T) *refs.Quarantine {
	_, private, _ := ed25519.GenerateKey(nil)
	key, _ := ssh.NewSignerFromKey(private)
	storage, err := refs.NewStorage(t.Context(), key, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	repo, err := storage.Create(filepath.Join(t.TempDir(), "repo"), "demo", "main", refs.Actor{Name: "admin"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(repo.Close)
	return repo.NewQuarantine()
}

func write(root, path, content string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(filepath.Join(root, path)), 0o755), os.WriteFile(filepath.Join(root, path), []byte(content), 0o644))
}

func TestASnapshotIsWhatGitWouldAdd(t *testing.T) {
	w := &Workspace{Path: t.TempDir()}
	err := errors.Join(
		write(w.Path, ".gitignore", "\uFEFF*.log\r\n!keep.log\n/top\nbuild/\n!build/in\ndocs/**\n!docs/in\n**/deep/x\n\\#hash\n{a,b}\nspace \n[0-9].tmp\n# note\n"),
		write(w.Path, "sub/.gitignore", "!again.log\n/local\n"))
	for path := range strings.FieldsSeq(`x.log keep.log sub/again.log sub/y.log top sub/top build/in sub/build docs/in docs/out p/q/deep/x deep/x
		#hash {a,b} a space 1.tmp x.tmp sub/local sub/more/local sub.txt`) {
		err = errors.Join(err, write(w.Path, path, path))
	}
	git := exec.Command("sh", "-ec", "git init -q; git add -A; git write-tree")
	git.Dir, git.Env = w.Path, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	want, gitErr := git.Output()
	got, _, snapshotErr := w.Snapshot(t.Context(), quarantine(t), [20]byte{})
	if err = errors.Join(err, gitErr, snapshotErr); err != nil || got.Files.String() != strings.TrimSpace(string(want)) {
		t.Errorf("got %s, and git %s: %v", got.Files, want, err)
	}
}

func TestACopyStopsAtItsLimit(t *testing.T) {
	from := t.TempDir()
	if err := errors.Join(write(from, "a", "123"), os.Link(from+"/a", from+"/b"), Copy(t.Context(), from, t.TempDir()+"/fits", 6)); err != nil {
		t.Fatal(err)
	}
	if err := Copy(t.Context(), from, t.TempDir()+"/over", 5); fault.KindOf(err) != fault.Limit {
		t.Errorf("got %v", err)
	}
}

func TestACheckoutStopsBeforeItsLimit(t *testing.T) {
	objects, w := quarantine(t), &Workspace{Path: t.TempDir(), MaxTotal: 7}
	file := object.Node{Mode: object.ModeFile, ID: objects.Put(object.KindBlob, []byte("123"))}
	tree, _ := Edit(objects, object.EmptyTree, map[string]object.Node{"a": file, "b": file, "c": file})
	err := w.Reset(t.Context(), objects, tree, State{Files: tree})
	if written, _ := os.ReadDir(w.Path); fault.KindOf(err) != fault.Limit || len(written) != 2 {
		t.Errorf("it wrote %v: %v", written, err)
	}
}

func TestIgnoreFilesCountTogether(t *testing.T) {
	w, half := &Workspace{Path: t.TempDir()}, strings.Repeat("# a\n", maxIgnoreSize/8)
	for _, c := range []struct {
		folder string
		fits   bool
	}{{"", true}, {"a/", true}, {"b/", true}, {"b/c/", false}} {
		err := write(w.Path, c.folder+ignoreFile, half)
		if err == nil {
			_, err = w.scan(t.Context(), quarantine(t), object.ID{})
		}
		if (err == nil) != c.fits || (err != nil && fault.KindOf(err) != fault.Limit) {
			t.Errorf("with one in %q: %v", c.folder, err)
		}
	}
}

func FuzzHeadFindsAPackedBranch(f *testing.F) {
	f.Add("main", "# pack-refs with: peeled\n", "^peeled\n")
	w, want := &Workspace{Path: f.TempDir()}, object.EmptyTree
	f.Fuzz(func(t *testing.T, branch, before, after string) {
		ref := "refs/heads/" + branch
		if err := errors.Join(write(w.Path, ".git/HEAD", "ref: "+ref+"\n"), write(w.Path, ".git/packed-refs", before+"\n"+want.String()+" "+ref+"\n"+after)); err != nil {
			t.Fatal(err)
		}
		plain := strings.TrimSpace(ref) == ref && fs.ValidPath(ref) && !strings.Contains(ref, "\n") && !strings.Contains(before, ref)
		if got := w.Heads(branch).Head; plain && got != want {
			t.Errorf("HEAD is %s", got)
		}
	})
}

func TestACheckoutBringsBackAnySnapshot(t *testing.T) {
	objects, ctx, newDir, outside := quarantine(t), t.Context(), t.TempDir, t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		root := newDir()
		w := &Workspace{Path: root}
		snapshot := func(w *Workspace) State {
			state, _, err := w.Snapshot(ctx, objects, [20]byte{})
			if err != nil {
				t.Fatal(err)
			}
			return state
		}
		var states []State
		for range 6 {
			// A change that does not fit what is there fails, and that is as good as any other.
			name := rapid.SampledFrom([]string{"a", "b", "d/a", "d/e/a", "d/e", "d"}).Draw(t, "path")
			path := filepath.Join(root, name)
			_ = os.RemoveAll(path)
			switch rapid.IntRange(0, 4).Draw(t, "change") {
			case 0, 1:
				_ = write(root, name, rapid.SampledFrom([]string{"1", "2"}).Draw(t, "content"))
			case 2:
				_ = os.MkdirAll(path, 0o755)
			case 3:
				_ = os.Symlink(filepath.Join(outside, "missing"), path)
			}
			states = append(states, snapshot(w))
		}
		for _, want := range rapid.Permutation(states).Draw(t, "order")[:3] {
			err := w.Reset(ctx, objects, object.EmptyTree, want)
			got := snapshot(&Workspace{Path: root})
			if left, _ := os.ReadDir(outside); err != nil || len(left) > 0 || got.Files != want.Files || strings.Join(got.Folders, " ") != strings.Join(want.Folders, " ") {
				t.Fatalf("got %v, not %v: %v", got, want, err)
			}
		}
	})
}
