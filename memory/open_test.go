package memory

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/refs/tail"
)

// These tests are not parallel, since one Store may close the index of another.

func TestTheNumberOfOpenIndexesIsLimited(t *testing.T) {
	worlds, facts := make([]*world, maxOpenIndexes+1), make([]string, maxOpenIndexes+1)
	for i := range worlds {
		worlds[i] = newWorld(t)
		facts[i] = worlds[i].add(worlds[i].admin, Draft{Text: "fact"})
		worlds[i].recall("fact", 1)
	}
	if worlds[0].indexer.index != nil || worlds[1].indexer.index == nil {
		t.Error("the least recently used index, and no other, should be closed")
	}
	if got := worlds[0].recall("fact", 1); !slices.Equal(got, facts[:1]) {
		t.Errorf("recalled %v", got)
	}
}

func TestASegmentThatIsOverwrittenInUseChangesNoAnswer(t *testing.T) {
	w := newWorld(t)
	fact := w.add(w.admin, Draft{Text: "okapi"})
	w.recall("okapi", 1)
	segments := must(filepath.Glob(filepath.Join(w.config.Repo.PrivateDir(indexFolder), "text", "*.zap")))
	for _, path := range segments {
		file := must(os.OpenFile(path, os.O_WRONLY, 0))
		must(file.Write(make([]byte, must(file.Stat()).Size()/2)))
		if err := errors.Join(file.Close(), os.Chtimes(path, time.Time{}, time.Unix(1, 0))); err != nil { // whatever the clock's grain
			t.Fatal(err)
		}
	}
	if w.indexer.index.Check() == nil {
		t.Errorf("the damage to %v went unnoticed", segments)
	}
	if got := w.recall("okapi", 1); !slices.Equal(got, []string{fact}) {
		t.Errorf("recalled %v", got)
	}
}

func TestARepositoryThatOpensAgainLeavesItsIndexClosed(t *testing.T) {
	w := newWorld(t)
	opensIndex := func() bool {
		w.Close()
		life, cancel := context.WithCancel(t.Context())
		w.Store = &Store{config: w.config, cancel: cancel, writeLock: newLock(), indexer: newIndexer(life, w.config.Repo, w.config.Log)}
		w.background = &background{store: w.Store, stop: func() {}, wake: tail.NewSignal(), hurry: tail.NewSignal()}
		w.background.indexNow()
		must(w.background.step(life, w.config.Repo.Snapshot()))
		return w.indexer.index != nil
	}
	if first, again := opensIndex(), opensIndex(); !first || again {
		t.Errorf("that the index opens is %v at first, and %v with nothing new", first, again)
	}
	w.push(w.admin, "main", change{"Add more", map[string]string{"more.txt": "more\n"}})
	if !opensIndex() {
		t.Error("a new entry is not indexed")
	}
}
