package memory

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/internal/notice"
	"github.com/bailey-forge/bailey/memory/internal/index"
)

// warns fails the test unless what ask is told has the phrase. With no phrase, it must be told nothing.
func (w *world) warns(phrase string, ask func(context.Context)) {
	w.t.Helper()
	ctx, warnings := notice.Collect(w.t.Context())
	ask(ctx)
	if all := warnings.All(); (phrase == "") != (len(all) == 0) || !strings.Contains(fmt.Sprint(all), phrase) {
		w.t.Errorf("want a warning with %q, got %q", phrase, all)
	}
}

func numbered(format string, count int) (words []string) {
	for i := range count {
		words = append(words, fmt.Sprintf(format, 'a'+i/26, 'a'+i%26))
	}
	return words
}

func TestAPhraseIsFoundAmongThousandsThatHaveItsWords(t *testing.T) {
	w := seeded(t)
	files := map[string]string{"wanted.txt": "quorum lease\n" + strings.Repeat("padding that ranks it last\n", 50)}
	for i := range 2500 {
		files[fmt.Sprintf("%d/%d.txt", i/50, i)] = fmt.Sprintf("lease %d quorum\n", i)
	}
	w.push(w.admin, "main", change{"Add files", files})
	must(w.Files(t.Context(), "lease", 1)) // which waits for the index
	w.warns("", func(ctx context.Context) {
		if hits := must(w.Search(ctx, `"quorum lease"`, 20)); len(hits) != 1 || hits[0].Path != "wanted.txt" {
			t.Errorf("found %+v", hits)
		}
	})
	w.warns("changes more than 200 files", func(ctx context.Context) { must(w.Related(ctx, "commit:main", 1, 10)) })
	w.warns("path: selects no commit", func(ctx context.Context) { must(w.Search(ctx, "add path:wanted.txt", 20)) })
}

func TestASearchSaysWhatItLeftOut(t *testing.T) {
	w := seeded(t)
	w.push(w.admin, "main", change{"Add notes", map[string]string{"notes.txt": "retry later\n", "image.bin": strings.Repeat("\x00", 2<<20)}})
	search := func(query, phrase string) {
		t.Helper()
		w.warns(phrase, func(ctx context.Context) { must(w.Search(ctx, query, 20)) })
	}
	search("retry later", "")
	search("retry backoff", "nothing holds every word")
	search("the retry", `left out "the"`)
	search("retry &&", `left out "&&"`)
	search("retry kind:issue", `nothing is of the kind "issue"`)
	search("retry path:*/*/*/*/*/*/*", "not as a pattern")
	search(strings.Join(numbered("zq%c%cx", 70), " "), "too many words")

	w.push(w.admin, "main", change{"Add data\n\n" + strings.Repeat("words ", 3000), map[string]string{"data.csv": strings.Repeat("1,2,3\n", 200_000)}})
	search("retry kind:code", `only by their paths: "data.csv"`)
	search("retry path:notes", "only the first 16 KiB")
	search("retry kind:code path:notes", "")
	w.push(w.admin, "main", change{"Shorten it", map[string]string{"data.csv": "1,2,3\n"}})
	search("retry kind:code", "")
}

func TestALongQuestionAndALineWithManyEpisodesSaySo(t *testing.T) {
	w := seeded(t)
	question := strings.Join(numbered("zq%c%cx", 300), " ")
	w.warns("only the first 256", func(ctx context.Context) { must(w.Recall(ctx, question, 10, "")) })
	w.warns("only the first 256", func(ctx context.Context) { must(w.Files(ctx, question, 10)) })
	why := func(ctx context.Context) { must(w.Why(ctx, "README.md:1", "")) }
	for _, draft := range slices.Repeat([]Draft{{Text: "The title.", Cite: []string{"README.md:1"}}}, maxWhyEpisodes) {
		w.add(w.admin, draft)
	}
	w.warns("", why)
	w.add(w.admin, Draft{Text: "One more.", Cite: []string{"README.md:1"}})
	w.warns("more episodes than these 20", why)
}

func TestImportAndForgetWarnOfWhatTheyLeaveOut(t *testing.T) {
	w := seeded(t)
	var ids []string
	w.warns("", func(ctx context.Context) {
		ids = must(w.Import(ctx, w.admin, "", `{"Text": "a", "thread": "b"}`+"\n\n"))
	})
	w.warns(`such as "cite" on line 2`, func(ctx context.Context) {
		must(w.Import(ctx, w.admin, "", `{"text": "a"}`+"\n"+`{"text": "b", "cite": "README.md:1"}`))
	})
	w.warns("stays in git", func(ctx context.Context) { must(w.Forget(ctx, w.admin, ids[0])) })
}

func TestAStaleCitationSaysWhenNotEveryFileWasSearched(t *testing.T) {
	w := seeded(t)
	w.push(w.admin, "main", change{"Add a limit", map[string]string{"pool.go": "connections := limit(workers, sockets, buffers)\n"}})
	id := w.add(w.admin, Draft{Text: "The limit.", Cite: []string{"pool.go:1"}})
	show := func(ctx context.Context) {
		if e := must(w.Show(ctx, id)); e.Status != Stale {
			t.Errorf("it is %s", e.Status)
		}
	}
	w.push(w.admin, "main", change{"Drop it", map[string]string{"pool.go": "package pool\n"}})
	w.warns("", show)
	alike := map[string]string{}
	for i := range maxSimilarFiles + 1 {
		alike[fmt.Sprint(i, ".txt")] = "buffers sockets workers limit connections\n"
	}
	w.push(w.admin, "main", change{"Add files with its words", alike})
	w.warns("too many files could hold it", show)
}

func TestASearchWaitsForASmallPushButNotForALargeOne(t *testing.T) {
	w := seeded(t)
	push := func(folder string, count int) {
		files := map[string]string{}
		for i := range count {
			files[fmt.Sprintf("%s/%d.txt", folder, i)] = fmt.Sprint("word", i)
		}
		w.push(w.admin, "main", change{"Add files", files})
	}
	push("small", index.SmallBacklog-10)
	w.warns("", func(ctx context.Context) {
		if hits := must(w.Search(ctx, "word489", 1)); len(hits) != 1 || hits[0].Path != "small/489.txt" {
			t.Errorf("found %+v", hits)
		}
	})
	push("large", index.SmallBacklog+1)
	w.warns("not indexed yet", func(ctx context.Context) { must(w.Search(ctx, "word", 1)) })
}
