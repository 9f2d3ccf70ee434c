package memory

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/jailer/purge"
	"github.com/bailey-forge/bailey/memory/internal/fulltext"
	"github.com/bailey-forge/bailey/memory/internal/graph"
	"github.com/bailey-forge/bailey/memory/internal/index"
	"github.com/bailey-forge/bailey/memory/internal/record"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/crypto/ssh"
)

func TestWhatWasReadBeforeAPurgeIsNotWrittenAfterIt(t *testing.T) {
	t.Parallel()
	const secret = "correct-horse-staple"
	w, purged := newWorld(t), false
	w.push(w.admin, "main", change{"Configure", map[string]string{"config.ini": "pass " + secret + "\n"}})
	w.add(w.agent, Draft{Text: "It signs in.", Cite: []string{"config.ini:1"}, Files: func(path string) ([]byte, error) {
		content, err := w.readCitable(w.config.Repo.Snapshot().TrunkTip(), path)
		if !purged {
			purged = true
			must(purge.Run(t.Context(), w.config.Jailer, purge.Request{Target: purge.Target{Secret: secret}, Forge: forgeKey, By: w.admin.Actor,
				Key: func(string) ssh.Signer { return nil }, Confirm: func([]refs.Update) error { return nil }}))
		}
		return content, err
	}})
	written := must(object.ReadCommit(w.config.Repo, w.config.Repo.Snapshot().Get(record.Ref))).Message
	if strings.Contains(written, secret) || !strings.Contains(written, "pass PURGED") {
		t.Errorf("the record is %s", written)
	}
}

func TestAScrubbedIndexKeepsItsOlderCommitsAndNoErasedWord(t *testing.T) {
	t.Parallel()
	const secret = "xylophonezebra"
	w, ctx := newWorld(t), t.Context()
	w.push(w.admin, "main", change{"Add the cache", map[string]string{"cache.txt": "the cache\n", "old.txt": "a parser\n", "gone.txt": "a socket\n"}},
		change{"Rename the parser", map[string]string{"old.txt": "", "parser.txt": "a parser\n"}})
	w.push(w.agent, "work", change{"Use " + secret + " in the cache", map[string]string{"cache.txt": "the cache " + secret + "\n", secret + ".txt": "a cache\n"}})
	w.add(w.agent, Draft{Text: "The cache needs " + secret, Place: "work", Cite: []string{"cache.txt:1"}})
	must(w.queue.Promote(ctx, w.admin, "work", places.Promotion{}))
	if len(must(w.Search(ctx, secret, 10))) == 0 {
		t.Fatal("the text was never indexed")
	}
	w.push(w.admin, "main", change{"Drop the socket", map[string]string{"gone.txt": ""}}) // which the index has yet to see

	must(purge.Run(ctx, w.config.Jailer, purge.Request{Target: purge.Target{Secret: secret}, Forge: forgeKey, By: w.admin.Actor,
		Key: func(string) ssh.Signer { return nil }, Confirm: func([]refs.Update) error { return nil }}))
	if err := w.ScrubIndex(ctx); err != nil {
		t.Fatal(err)
	}
	err := w.indexer.with(ctx, func(x *index.Index) error {
		if commits, files := x.Graph.WithText(graph.Commit), x.Graph.WithText(graph.File); len(commits) != 2 || len(files) != 1 {
			t.Errorf("it kept the commits %v and the files %v", commits, files)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range must(filepath.Glob(w.config.Repo.PrivateDir(indexFolder) + "/graph.db*")) {
		if bytes.Contains(must(os.ReadFile(path)), []byte(secret)) {
			t.Errorf("%s still holds the text", path)
		}
	}

	answers := func() (all []any) {
		for _, word := range []string{secret, "cache", "parser", "socket"} {
			all = append(all, must(w.Recall(ctx, word, 5, "")), must(w.Files(ctx, word, 5)), must(w.Search(ctx, word, 10)))
		}
		return append(all, must(w.Related(ctx, "actor:admin", 3, 100)), must(w.Related(ctx, "file:parser.txt", 3, 100)))
	}
	scrubbed := answers()
	must(w.Rebuild(ctx))
	if rebuilt := answers(); !reflect.DeepEqual(scrubbed, rebuilt) {
		t.Errorf("it answers\n%+v\nand after a rebuild\n%+v", scrubbed, rebuilt)
	}
}

func TestAScrubLeavesNoTextOfAStepThatWasCutShort(t *testing.T) {
	const secret = "xylophonezebra"
	w, ctx := seeded(t), t.Context()
	must(w.Rebuild(ctx))
	w.background.stop()
	must(0, w.indexer.with(ctx, func(x *index.Index) error { // as far as a step comes before it commits its rows
		x.Text.Put(fulltext.Document{Key: int64(graph.File.Key("key.txt")), Field: graph.File.String(), Terms: map[string]int{secret: 1}})
		return x.Text.Flush(x.Graph.Stamp + 1)
	}))
	must(0, w.ScrubIndex(ctx))
	if _, err := os.Stat(w.config.Repo.PrivateDir(indexFolder)); !os.IsNotExist(err) {
		t.Errorf("the index was kept: %v", err)
	}
}
