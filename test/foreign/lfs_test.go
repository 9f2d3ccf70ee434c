package foreign

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/githost"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func pointerTo(content string) string {
	return fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%x\nsize %d\n", sha256.Sum256([]byte(content)), len(content))
}

func withLFS(c *rig.Clone) *rig.Clone {
	c.Git("lfs", "install", "--local").OK()
	return c
}

// largeFiles lists the content of the LFS objects that a forge keeps, in all of its repositories.
func largeFiles(t *testing.T, f *rig.Forge) (contents []string) {
	err := filepath.WalkDir(f.Data, func(path string, _ fs.DirEntry, _ error) error {
		if !regexp.MustCompile(`/(lfs/objects/../../|uploads/\w+-)\w{64}$`).MatchString(path) {
			return nil
		}
		content, err := os.ReadFile(path)
		contents = append(contents, string(content))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	slices.Sort(contents)
	return contents
}

func TestLFSObjectsTravelWithAnImportAndToAMirror(t *testing.T) {
	t.Parallel()
	f, source, target := rig.Start(t), rig.Start(t), rig.Start(t)
	c := withLFS(source.Seed("source", rig.Files{"art/.gitattributes": "*.psd filter=lfs -text\n"}))
	c.Commit("Draw", rig.Files{"art/a.psd": "first"})
	c.Commit("Draw again", rig.Files{"art/a.psd": "second"})
	c.Git("push", "origin", "HEAD:main").OK()
	c.Commit("Sketch", rig.Files{"art/b.psd": "unreviewed"})
	c.Git("push", "origin", "HEAD:sketch", "HEAD:refs/tags/preview").OK()
	c.Commit("Point to nothing", rig.Files{"lost": pointerTo("lost")})
	c.Git("push", "--no-verify", "origin", "HEAD:sketch").OK()

	token := rig.JSON[struct{ Token string }](source.Admin, "token", "create", "import").Token
	if repo := rig.JSON[api.Repo](f.Admin, "repo", "import", "demo", "http://"+source.HTTP+"/source", "--token", token); repo.MissingLFS != 1 {
		t.Errorf("imported as %+v", repo)
	}
	if got := largeFiles(t, f); !slices.Equal(got, []string{"first", "second", "unreviewed"}) {
		t.Errorf("the import has %q", got)
	}

	target.Admin.Run("repo", "create", "copy").OK()
	signIn(f, target, "repo", "mirror", "demo", target.URL("copy"))
	if got := largeFiles(t, target); !slices.Equal(got, []string{"first", "second"}) {
		t.Errorf("the mirror has %q", got)
	}
	head := rig.JSON[api.Place](f.Admin, "place", "promote", "demo", "sketch").Commit
	rig.Eventually(t, "the mirror catches up", func() bool {
		return rig.JSON[api.Repo](target.Admin, "repo", "show", "copy").Head == head && rig.JSON[[]api.Mirror](f.Admin, "repo", "mirrors", "demo")[0].MissingLFS == 1
	})
	if got := largeFiles(t, target); !slices.Equal(got, []string{"first", "second", "unreviewed"}) {
		t.Errorf("the mirror has %q", got)
	}

	plain, _ := githost.Start(t, password).Create("plain", "main")
	if m := rig.JSON[api.Mirror](f.Admin, "repo", "mirror", "demo", plain, "--token", password); m.MissingLFS != 4 {
		t.Errorf("a mirror without LFS is %+v", m)
	}
}

func TestAHostsStorageServiceGetsNoPasswordAndIsNotTrusted(t *testing.T) {
	t.Parallel()
	f, host := rig.Start(t), githost.Start(t, password)
	_, dir := host.Create("source", "main")
	f.Seed("scratch", rig.Files{"a.psd": pointerTo("pixels")}).Git("push", dir, "HEAD:refs/heads/main").OK()
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the storage service got credentials")
		}
		_, _ = io.WriteString(w, r.URL.Path[1:])
	}))
	t.Cleanup(storage.Close)
	importFrom := func(href string) rig.Result {
		front := inFrontOf(t, host, func(w http.ResponseWriter, r *http.Request, _ string) bool {
			if filepath.Base(r.URL.Path) != "batch" {
				return false
			}
			quoted, _ := json.Marshal(href)
			fmt.Fprintf(w, `{"objects": [{"oid": "%x", "size": 6, "actions": {"download": {"href": %s}}}]}`, sha256.Sum256([]byte("pixels")), quoted)
			return true
		})
		return f.Admin.Run("repo", "import", "demo", front+"/source.git", "--token", password)
	}
	importFrom(storage.URL + "/forged").Refused("does not match")
	f.Admin.Run("repo", "show", "demo").Refused("no repository")
	importFrom(storage.URL + "/pixels").OK()
	if got := largeFiles(t, f); !slices.Equal(got, []string{"pixels"}) {
		t.Errorf("the import has %q", got)
	}
}
