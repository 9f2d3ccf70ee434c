package gitwire

import (
	"crypto/ed25519"
	"errors"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/crypto/ssh"
	"pgregory.net/rapid"
)

func sampleRepo(t testing.TB) (*refs.Repo, string) {
	key, _ := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	storage, err := refs.NewStorage(t.Context(), refs.Config{Key: key})
	if err != nil {
		t.Fatal(err)
	}
	dir := filepath.Join(t.TempDir(), "demo.git")
	repo, err := storage.Create(dir, "demo", "main", refs.Actor{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(repo.Close)
	q := repo.NewQuarantine()
	commit, signErr := q.PutCommit(refs.ForgeSigner(key), object.Commit{Tree: object.EmptyTree})
	tag := q.Put(object.KindTag, []byte("object "+commit.String()+"\ntype commit\ntag v1\n\n"))
	updates := []refs.Update{{Ref: refs.Tags + "v1", New: tag}}
	for _, name := range []string{"heads/main", "heads/dev", "heads/dev-x", "notes/commits", "tags/v", "bailey/places/1"} {
		updates = append(updates, refs.Update{Ref: "refs/" + name, New: commit})
	}
	if _, err := repo.Commit(t.Context(), refs.Transaction{Updates: updates, Objects: q}); errors.Join(err, signErr) != nil {
		t.Fatal(err, signErr)
	}
	return repo, dir
}

func TestRefsAreListedAsGitListsThem(t *testing.T) {
	repo, dir := sampleRepo(t)
	argument := rapid.SampledFrom([]string{
		"peel", "symrefs", "ref-prefix HEAD", "ref-prefix ", "ref-prefix refs/", "ref-prefix refs/b", "ref-prefix refs/heads/", "ref-prefix refs/heads/dev",
		"ref-prefix refs/t", "ref-prefix refs/tags/v1", "ref-prefix main", "ref-prefix refs/bailey/", "ref-prefix refs/bailey/places/",
	})
	rapid.Check(t, func(t *rapid.T) {
		arguments := rapid.SliceOfN(argument, 0, 6).Draw(t, "arguments")
		request := packet("command=ls-refs\n") + "0001" + section(arguments...)
		git := exec.Command("git", "upload-pack", "--stateless-rpc", dir)
		git.Env, git.Stdin = []string{"GIT_PROTOCOL=version=2", "GIT_CONFIG_NOSYSTEM=1"}, strings.NewReader(request)
		gits, gitErr := git.Output()
		var ours strings.Builder
		if err := errors.Join(gitErr, Fetch(t.Context(), Source{Repo: repo}, 2, true, strings.NewReader(request), &ours)); err != nil {
			t.Fatal(err)
		}
		got, _, _ := read(ours.String())
		want, _, _ := read(string(gits))
		want = slices.DeleteFunc(want, func(line string) bool {
			return strings.Contains(line, refs.Hidden) && !slices.ContainsFunc(arguments, func(argument string) bool {
				prefix := strings.TrimPrefix(argument, "ref-prefix ")
				return strings.HasPrefix(prefix, refs.Hidden) && strings.Contains(line, prefix)
			})
		})
		slices.Sort(got)
		if slices.Sort(want); !slices.Equal(got, want) {
			t.Fatalf("listed %q, want %q", got, want)
		}
	})
}

func TestNoOtherCommandReachesGit(t *testing.T) {
	repo, _ := sampleRepo(t)
	for _, request := range []string{section("command=object-info"), section("command=fetch", "command=bundle-uri"), section("want")} {
		if err := Fetch(t.Context(), Source{Repo: repo}, 2, false, strings.NewReader(request), io.Discard); fault.KindOf(err) != fault.Invalid {
			t.Errorf("%q gave %v", request, err)
		}
	}
}

func FuzzEachRefIsListedOnceAndHiddenOnesOnlyByName(f *testing.F) {
	repo, _ := sampleRepo(f)
	f.Add("refs/ refs/heads/dev refs/heads/ refs/b")
	f.Add("refs/bailey/places/ refs/bailey/ H")
	f.Fuzz(func(t *testing.T, asked string) {
		prefixes := strings.Split(asked, " ")
		var arguments, got, want []string
		for _, prefix := range prefixes {
			arguments = append(arguments, "ref-prefix "+prefix)
		}
		var out strings.Builder
		err := listRefs(&out, Source{Repo: repo}, arguments)
		lines, _, readErr := read(out.String())
		for _, line := range lines {
			if _, name, _ := strings.Cut(line, " "); name != head {
				got = append(got, name)
			}
		}
		for name := range repo.Snapshot().Under("") {
			if slices.ContainsFunc(prefixes, func(prefix string) bool {
				return strings.HasPrefix(name, prefix) && strings.HasPrefix(name, refs.Hidden) == strings.HasPrefix(prefix, refs.Hidden)
			}) {
				want = append(want, name)
			}
		}
		if slices.Sort(got); errors.Join(err, readErr) != nil || !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q: %v", got, want, errors.Join(err, readErr))
		}
	})
}
