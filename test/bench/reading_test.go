package bench

import (
	"fmt"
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

// filesRead is how many files' histories and blames are read.
const filesRead = 5

// reading is a forge with a large history, and an ordinary clone of it.
type reading struct {
	*rig.Forge
	clone *rig.Clone
	files []string
}

// BenchmarkReading asks the forge and stock git the same questions in turn, each for the first time. It imports the
// git directory that BENCH_HISTORY names. The forge's time is a command's, less that of `whoami`.
func BenchmarkReading(b *testing.B) {
	history := os.Getenv("BENCH_HISTORY")
	if history == "" {
		b.Skip("set BENCH_HISTORY")
	}
	r := reading{Forge: rig.Start(b)}
	r.Admin.Run("repo", "create", "demo").OK()
	rig.Run(b, r.Admin.Command(history, "git", "push", r.URL("demo"), "HEAD:refs/heads/main")).OK()
	b.Run("search", func(b *testing.B) {
		for _, turn := range []string{"first", "second"} {
			b.ReportMetric(proof.Median([]time.Duration{r.timed("search", "demo", "merge", "base")}), turn+"-ms")
		}
	})
	r.clone = &rig.Clone{Dir: b.TempDir(), Actor: r.Admin}
	r.clone.Git("clone", "--quiet", "--shared", history, ".").OK()
	all := strings.Fields(r.clone.Git("ls-files", "*.c", "*.go").OK())
	for i := range filesRead {
		r.files = append(r.files, all[i*len(all)/filesRead])
	}
	for !strings.Contains(r.Log(), "repacked") || rig.JSON[api.IndexStatus](r.Admin, "index", "status", "demo").Behind > 0 {
		time.Sleep(time.Second) // for longer than a test would wait
	}

	b.Run("history", func(b *testing.B) { r.compare(b, "x-git", r.files, "code log demo", "log -50 --") })
	b.Run("follow", func(b *testing.B) { r.compare(b, "x-git", r.files, "code log --follow demo", "log -50 --follow --") })
	b.Run("grep", func(b *testing.B) {
		r.compare(b, "x-git", []string{"timeout", "no_such_word", "unsigned long"}, "code grep --limit 5000 demo", "grep -nIF -e", "HEAD")
	})
	b.Run("blame", func(b *testing.B) {
		r.compare(b, "first-x-git", r.files, "code blame demo", "blame HEAD --")
		r.compare(b, "again-x-git", r.files, "code blame demo", "blame HEAD --")
		r.push(rig.Files{"elsewhere.txt": "The trunk moves.\n"})
		r.compare(b, "moved-x-git", r.files, "code blame demo", "blame HEAD --")
		edited := rig.Files{}
		for _, file := range r.files {
			edited[file] = "// One more line.\n" + r.clone.Git("show", "HEAD:"+file).OK() + "\n"
		}
		r.push(edited)
		r.compare(b, "edited-x-git", r.files, "code blame demo", "blame HEAD --")
	})
	b.Run("folder", r.widestFolder)
}

func (r reading) timed(words ...string) time.Duration {
	return proof.Timed(func() { r.Admin.Run(words...).OK() }) - proof.Timed(func() { r.Admin.Run("whoami").OK() })
}

// compare reports the ratio of the two sums of times.
func (r reading) compare(b *testing.B, metric string, subjects []string, ours, gits string, last ...string) {
	var our, their time.Duration
	for _, subject := range subjects {
		our += r.timed(append(strings.Fields(ours), subject)...)
		their += proof.Timed(func() {
			if result := r.clone.Git(slices.Concat(strings.Fields(gits), []string{subject}, last)...); result.Status > 1 { // 1 is no match
				result.OK()
			}
		})
	}
	b.ReportMetric(float64(our)/float64(their), metric)
	b.ReportMetric(float64(their.Milliseconds())/float64(len(subjects)), "git-ms")
}

func (r reading) push(files rig.Files) {
	r.clone.Commit("Move the trunk", files)
	r.clone.Git("push", r.URL("demo"), "HEAD:refs/heads/main").OK()
}

// widestFolder times the page with the entries, and then the search for all of their last changes beside git's for ten.
func (r reading) widestFolder(b *testing.B) {
	entries, widest := map[string][]string{}, ""
	for name := range strings.FieldsSeq(r.clone.Git("ls-tree", "-r", "-t", "--name-only", "HEAD").OK()) {
		folder := path.Dir(name)
		if entries[folder] = append(entries[folder], name); len(entries[folder]) > len(entries[widest]) {
			widest = folder
		}
	}
	r.Admin.Run("repo", "edit", "demo", "--public").OK()
	page := newPageReader().read(b, fmt.Sprintf("http://%s/demo/-/tree/main/%s", r.HTTP, strings.TrimPrefix(widest, ".")), path.Base(entries[widest][0]))
	all := r.timed("code", "tree", "demo", widest, "--last", "--limit", "100000")
	ten := proof.Timed(func() {
		for i := range 10 {
			r.clone.Git("log", "-1", "--", entries[widest][i*len(entries[widest])/10]).OK()
		}
	})
	b.ReportMetric(float64(len(entries[widest])), "entries")
	b.ReportMetric(float64(page.Milliseconds()), "page-ms")
	b.ReportMetric(float64(all.Milliseconds()), "all-changes-ms")
	b.ReportMetric(float64(all)/float64(ten), "x-git-for-ten")
}
