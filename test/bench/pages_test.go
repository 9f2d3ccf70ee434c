package bench

import (
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// pagesOfEachKind is how many folders, files, histories and changes are read.
const pagesOfEachKind = 9

// pageReader is a browser that asks for pages only.
type pageReader struct{ http.Client }

func newPageReader() *pageReader {
	jar, _ := cookiejar.New(nil)
	return &pageReader{http.Client{Jar: jar}}
}

// read times a page to its last byte, and checks that it shows what it should.
func (r *pageReader) read(b *testing.B, url, want string) time.Duration {
	start := time.Now()
	response, err := r.Get(url)
	if err != nil {
		b.Fatal(err)
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	took := time.Since(start)
	if err != nil || response.StatusCode != http.StatusOK || !strings.Contains(string(page), want) {
		b.Fatalf("%s: %s, without %q: %v", url, response.Status, want, err)
	}
	return took
}

// samePage is a page of each forge, and some text that both must show.
type samePage struct{ ours, theirs, shows string }

// BenchmarkPages reads the same pages of Bailey and Gitea in turns, signed in, and reports medians.
// "first" is each page's first reading, which no cache can have; "again" is every later one.
//
// BENCH_GITEA names Gitea's binary, and BENCH_HISTORY a git directory of a Go project.
func BenchmarkPages(b *testing.B) {
	binary, history := os.Getenv("BENCH_GITEA"), os.Getenv("BENCH_HISTORY")
	if binary == "" || history == "" {
		b.Skip("set BENCH_GITEA and BENCH_HISTORY")
	}
	f, g := rig.Start(b), startGitea(b, binary)
	f.Admin.Run("repo", "create", "demo").OK()
	g.create(b, "user/repos", "name", "demo", "default_branch", "main")
	for _, remote := range []string{f.URL("demo"), g.withPassword("/owner/demo.git")} {
		(&rig.Clone{Dir: history, Actor: f.Admin}).Git("push", remote, "HEAD:refs/heads/main").OK()
	}
	clone := f.Admin.Clone("demo")
	pages := codePages(clone)
	pages["place"] = offerChanges(b, clone, g)
	rig.Eventually(b, "the history is indexed", func() bool { return rig.JSON[api.IndexStatus](f.Admin, "index", "status", "demo").Behind == 0 })

	ours, theirs := newPageReader(), newPageReader()
	signedIn, err := ours.PostForm(f.Admin.Run("login").OK(), nil)
	if err != nil {
		b.Fatal(err)
	}
	signedIn.Body.Close()
	g.signIn(b, theirs)
	for _, kind := range []string{"tree", "file", "history", "place"} {
		b.Run(kind, func(b *testing.B) {
			var our, their []time.Duration
			readAll := func() {
				for _, page := range pages[kind] {
					our = append(our, ours.read(b, "http://"+f.HTTP+"/demo/-/"+page.ours, page.shows))
					their = append(their, theirs.read(b, g.url+"/owner/demo/"+page.theirs, page.shows))
				}
			}
			readAll()
			first := len(our)
			for b.Loop() {
				readAll()
			}
			b.ReportMetric(0, "ns/op")
			reportPages(b, "first", our[:first], their[:first])
			reportPages(b, "again", our[first:], their[first:])
		})
	}
}

func reportPages(b *testing.B, reading string, our, their []time.Duration) {
	b.ReportMetric(proof.Median(our), reading+"-bailey-ms")
	b.ReportMetric(proof.Median(their), reading+"-gitea-ms")
	b.ReportMetric(proof.Median(their)/proof.Median(our), reading+"-times-as-fast")
}

// codePages takes source files from evenly spaced folders.
func codePages(clone *rig.Clone) map[string][]samePage {
	files := strings.Fields(clone.Git("ls-files", "*.go").OK())
	slices.SortStableFunc(files, func(a, b string) int { return strings.Compare(path.Dir(a), path.Dir(b)) })
	files = slices.CompactFunc(files, func(a, b string) bool { return path.Dir(a) == path.Dir(b) })
	pages := map[string][]samePage{}
	for i := range min(pagesOfEachKind, len(files)) {
		file := files[max(i, i*len(files)/pagesOfEachKind)]
		folder := strings.TrimSuffix("main/"+path.Dir(file), "/.")
		latest := clone.Git("log", "-1", "--format=%H", "--", path.Dir(file)).OK()
		pages["tree"] = append(pages["tree"], samePage{"tree/" + folder, "src/branch/" + folder, path.Base(file)})
		pages["file"] = append(pages["file"], samePage{"tree/main/" + file, "src/branch/main/" + file, ">package<"})
		pages["history"] = append(pages["history"], samePage{"history/" + folder, "commits/branch/" + folder, latest})
	}
	return pages
}

// offerChanges opens a Place and a pull request for each of some recent commits, to undo it.
func offerChanges(b *testing.B, clone *rig.Clone, g gitea) (pages []samePage) {
	for commit := range strings.FieldsSeq(clone.Git("rev-list", "--no-merges", "--max-count=100", "origin/main").OK()) {
		clone.Git("reset", "--hard", "origin/main").OK()
		if len(pages) == pagesOfEachKind {
			break
		}
		name := fmt.Sprint("undo-", len(pages)+1)
		if clone.Git("revert", "--no-edit", commit).Status != 0 || clone.Git("push", "origin", "HEAD:refs/heads/"+name).Status != 0 {
			continue
		}
		clone.Git("push", g.withPassword("/owner/demo.git"), "HEAD:refs/heads/"+name).OK()
		g.create(b, "repos/owner/demo/pulls", "title", name, "head", name, "base", "main")
		changed := strings.Fields(clone.Git("diff", "--name-only", "origin/main").OK())[0]
		pages = append(pages, samePage{"places/" + name, fmt.Sprintf("pulls/%d/files", len(pages)+1), path.Base(changed)})
	}
	return pages
}
