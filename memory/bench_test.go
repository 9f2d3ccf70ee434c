package memory

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/memory/internal/record"
	"github.com/bailey-forge/bailey/refs"
)

var manyEpisodes = flag.Int("episodes", 100_000, "of the larger repository in BenchmarkFilesAmongEpisodes")

// prose gives words that are as unevenly frequent as those of a language.
func prose() func(words int) string {
	zipf := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 2, 50_000)
	return func(words int) string {
		var text strings.Builder
		for range words {
			fmt.Fprintf(&text, "w%x ", zipf.Uint64())
		}
		return text.String()
	}
}

// spent is the processor time that a call takes, which other work on the machine does not change.
func spent(call func()) time.Duration {
	var before, after syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &before)
	call()
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &after)
	return time.Duration(after.Utime.Nano() + after.Stime.Nano() - before.Utime.Nano() - before.Stime.Nano())
}

// grown is an indexed repository with so many files and commits, and ten times as many episodes.
func grown(b *testing.B, size int) *world {
	w, text := newWorld(b), prose()
	changes, drafts := make([]change, size), make([]Draft, 10*size)
	for i := range changes {
		changes[i] = change{text(12), map[string]string{fmt.Sprintf("%d/%d/%d.txt", i%16, i/16%16, i): text(400)}}
	}
	for i := range drafts {
		drafts[i] = Draft{Text: text(20), Thread: fmt.Sprint(i / 20)}
	}
	w.push(w.admin, "main", changes...)
	w.importAll(w.admin, drafts)
	must(w.Files(b.Context(), "anything", 1))
	return w
}

// BenchmarkGrowth compares a repository with one ten times its size.
func BenchmarkGrowth(b *testing.B) {
	worlds, text := []*world{grown(b, 300), grown(b, 3000)}, prose()
	var rebuild, push, recall [2]time.Duration
	for b.Loop() {
		for i, w := range worlds {
			rebuild[i] += spent(func() { must(w.Rebuild(b.Context())) })
			for range 30 {
				w.push(w.admin, "main", change{text(12), map[string]string{"0/0/0.txt": text(400)}})
				push[i] += spent(func() { must(w.Files(b.Context(), "anything", 1)) })
				recall[i] += spent(func() { w.recall(text(6), 10) })
			}
		}
	}
	b.ReportMetric(float64(rebuild[1])/float64(rebuild[0]), "rebuild-ratio")
	b.ReportMetric(float64(push[1])/float64(push[0]), "push-ratio")
	b.ReportMetric(float64(recall[1])/float64(recall[0]), "recall-ratio")
	b.ReportMetric(rebuild[1].Seconds()/float64(b.N), "rebuild-cpu-s")
	b.ReportMetric(push[1].Seconds()*1000/30/float64(b.N), "push-cpu-ms")
	b.ReportMetric(recall[1].Seconds()*1000/30/float64(b.N), "recall-cpu-ms")
}

// BenchmarkConversations measures recall@10 on the conversations of LoCoMo, one to a file in the
// folder $BAILEY_LOCOMO: with each session as a thread, and with no threads.
func BenchmarkConversations(b *testing.B) {
	files, _ := filepath.Glob(filepath.Join(os.Getenv("BAILEY_LOCOMO"), "*.json"))
	if len(files) == 0 {
		b.Skip("BAILEY_LOCOMO names no folder of conversations")
	}
	for b.Loop() {
		for unit, threaded := range map[string]bool{"threads-recall": true, "plain-recall": false} {
			var shares []float64
			for _, file := range files {
				shares = append(shares, converse(b, file, threaded)...)
			}
			total := 0.0
			for _, share := range shares {
				total += share
			}
			b.ReportMetric(total/float64(len(shares)), unit)
			b.ReportMetric(float64(len(shares)), "questions")
		}
	}
}

// converse returns, for each question that has an answer, the share of its evidence that is recalled.
func converse(b *testing.B, file string, threaded bool) (shares []float64) {
	const unanswerable = 5
	var parts map[string]json.RawMessage
	var questions []struct {
		Question string
		Evidence []string
		Category int
	}
	if json.Unmarshal(must(os.ReadFile(file)), &parts) != nil || json.Unmarshal(parts["qa"], &questions) != nil {
		b.Fatalf("%s is no conversation", file)
	}
	var drafts []Draft
	var names []string
	for session := 1; parts[fmt.Sprint("session_", session)] != nil; session++ {
		var turns []struct {
			Speaker, Text string
			Name          string `json:"dia_id"`
		}
		if err := json.Unmarshal(parts[fmt.Sprint("session_", session)], &turns); err != nil {
			b.Fatal(err)
		}
		for _, turn := range turns {
			d := Draft{Text: turn.Speaker + ": " + turn.Text}
			if threaded {
				d.Thread = fmt.Sprint(session)
			}
			drafts, names = append(drafts, d), append(names, turn.Name)
		}
	}
	w := newWorld(b)
	ids := w.importAll(w.admin, drafts)
	for _, q := range questions {
		evidence := slices.DeleteFunc(q.Evidence, func(name string) bool { return !slices.Contains(names, name) })
		if q.Category == unanswerable || len(evidence) == 0 {
			continue
		}
		found := slices.DeleteFunc(w.recall(q.Question, 10), func(id string) bool { return !slices.Contains(evidence, names[slices.Index(ids, id)]) })
		shares = append(shares, float64(len(found))/float64(len(evidence)))
	}
	return shares
}

// BenchmarkFilesAmongEpisodes compares `memory files` among many promoted episodes, each of which cites a file, with the same among 1,000.
func BenchmarkFilesAmongEpisodes(b *testing.B) {
	const files, questions = 200, 200
	worlds, text := []*world{newWorld(b), newWorld(b)}, prose()
	changes := make([]change, files)
	for i := range changes {
		changes[i] = change{text(12), map[string]string{fmt.Sprintf("%d/%d.txt", i%16, i): text(400)}}
	}
	for i, size := range []int{1000, *manyEpisodes} {
		w, records := worlds[i], make([]record.Record, size)
		w.push(w.admin, "main", changes...)
		for j := range records {
			records[j] = record.Record{Kind: record.Note, ID: refs.NewID(), Actor: w.admin.Actor, Vouched: true, Text: text(20),
				Citations: []record.Citation{{Path: fmt.Sprintf("%d/%d.txt", j%files%16, j%files)}}}
		}
		if err := w.append(b.Context(), w.admin.Signer, func() (entry, error) { return entry{actor: w.admin.Actor, records: records}, nil }); err != nil {
			b.Fatal(err)
		}
		must(w.Files(b.Context(), "anything", 1))
	}
	var took [2]time.Duration
	for b.Loop() {
		for range questions {
			question := text(8)
			for i, w := range worlds {
				took[i] += spent(func() { must(w.Files(b.Context(), question, 10)) })
			}
		}
	}
	b.ReportMetric(float64(took[1])/float64(took[0]), "files-ratio")
	b.ReportMetric(took[1].Seconds()*1000/questions/float64(b.N), "files-cpu-ms")
}
