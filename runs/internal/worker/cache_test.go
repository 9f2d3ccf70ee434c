package worker

import (
	"log/slog"
	"os"
	"slices"
	"testing"

	"github.com/bailey-forge/bailey/internal/proof"
)

func TestMain(m *testing.M) { proof.Main(m) }

func TestForgetRemovesEachFolderAsSoonAsItIsIdle(t *testing.T) {
	cache := (&Host{Dir: t.TempDir(), Log: slog.Default()}).Cache("demo")
	hold := func(name string) *folder {
		f := cache.hold(placesDir, name)
		if err := os.MkdirAll(f.dir, 0o700); err != nil {
			t.Fatal(err)
		}
		if err := f.writeSeal(seal{}); err != nil {
			t.Fatal(err)
		}
		return f
	}
	hold("asleep").release(false)
	working := hold("working")
	if cache.Forget(); !slices.Equal(cache.Places(), []string{"working"}) {
		t.Fatalf("it leaves %v", cache.Places())
	}
	if _, whole := working.readSeal(); whole {
		t.Error("a folder that is in use would outlast a crash")
	}
	next := hold("working")
	if next == working {
		t.Error("a later job gets what was to be forgotten")
	}
	working.release(false)
	next.release(false)
	if scratch, _ := os.ReadDir(cache.Scratch()); len(cache.Places())+len(scratch)+len(cache.host.folders) > 0 {
		t.Errorf("on disk %v and %v, in use %v", cache.Places(), scratch, cache.host.folders)
	}
}
