package accounts

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/internal/fault"
)

func TestRepoName(t *testing.T) {
	for typed, want := range map[string]string{
		"demo": "demo", "/demo.git/": "demo", "Team/Demo.GIT": "Team/Demo", "team/api": "team/api", "apis/v1.2_x": "apis/v1.2_x",
	} {
		equal(t, must(RepoName(typed)), want)
	}
	for typed, cause := range map[string]string{
		"": "empty", ".git": "empty", "//demo": "empty", "a/b/c": "two segments", "../demo": "start with", "a..b": `".."`,
		"-/demo": "start with", "team/-": "start with", "team/.hidden": "start with", "API/demo": "reserved", "mcp.git": "reserved",
		"démo": "ASCII", "my demo": "ASCII", "demo\n": "ASCII", "a.git/b": ".git", "a.git.git": ".git", strings.Repeat("x", 101): "longer",
	} {
		_, err := RepoName(typed)
		refused(t, err, fault.Invalid, cause)
	}
}

func TestActorNames(t *testing.T) {
	for _, name := range []string{"", "a@b", "a/b", "-a", "a,b", "a*", "Humans", "FORGE", "bailey", "аdmin"} {
		refused(t, checkActorName(name), fault.Invalid, "the name")
	}
	for osUser, want := range map[string]string{
		"root": "root", `CORP\Build User`: "Build-User", "dev@corp.example": "dev", "développeur": "developpeur",
		"-ci$": "ci", "": "admin", "forge": "admin", "管理者": "admin",
	} {
		equal(t, SuggestActorName(osUser), want)
	}
}

func FuzzNames(f *testing.F) {
	for _, seed := range []string{"/team/demo.git/", "../x", `a\b@c`, "é\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		equal(t, checkActorName(SuggestActorName(typed)), nil)
		if name, err := RepoName(typed); err == nil {
			equal(t, must(RepoName(name)), name)
			equal(t, filepath.IsLocal(name) && filepath.Clean(name) == name, true)
		}
	})
}
