package worker

import (
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/internal/disk"
	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/sandbox"
)

func TestMain(m *testing.M) { proof.Main(m) }

// filled holds a folder that is whole, and has a file of this size.
func filled(t *testing.T, cache Cache, parent, name string, size int) *folder {
	t.Helper()
	f, err := cache.hold(parent, name)
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(os.WriteFile(f.path("data"), make([]byte, size), 0o600), f.writeSeal(seal{})); err != nil {
		t.Fatal(err)
	}
	return f
}

func newHost(t *testing.T) *Host {
	return &Host{Dir: filepath.Join(t.TempDir(), "forge"), Log: slog.Default()}
}

func TestForgetRemovesEachFolderAsSoonAsItIsIdle(t *testing.T) {
	cache := newHost(t).Cache("demo")
	filled(t, cache, placesDir, "asleep", 0).release(false)
	working, first, second := filled(t, cache, placesDir, "working", 0), filled(t, cache, setupDir, "key", 0), filled(t, cache, setupDir, "key", 0)
	if cache.Forget(); !slices.Equal(cache.Places(), []string{"working"}) {
		t.Fatalf("it leaves %v", cache.Places())
	}
	if !isWaste(working.dir) {
		t.Error("a folder that is in use would outlast a crash")
	}
	next := filled(t, cache, setupDir, "key", 0)
	if next.dir == first.dir {
		t.Error("a later job gets what was to be forgotten")
	}
	first.release(false)
	if _, whole := second.readSeal(); !whole {
		t.Error("a job has lost the folder that it shares")
	}
	for _, f := range []*folder{working, second, next} {
		f.release(false)
	}
	if left, _ := filepath.Glob(cache.dir + "/*/*"); len(left) > 0 {
		t.Errorf("it leaves %v", left)
	}
}

// A worker that has been replaced may still be on its way out.
func TestTwoJobsNeverShareAPlacesWorkspace(t *testing.T) {
	cache := newHost(t).Cache("demo")
	old, next := filled(t, cache, placesDir, "work", 0), filled(t, cache, placesDir, "work", 0)
	defer old.release(false)
	defer next.release(false)
	if old.dir == next.dir {
		t.Errorf("both have %s", old.dir)
	}
}

// noRoom is an executor on a full disk.
type noRoom struct{ sandbox.Native }

func (noRoom) Own(string) error { return disk.ErrFull }

func TestANodeWithAFullDiskSaysSoAndDropsItsCaches(t *testing.T) {
	host, told := newHost(t), false
	host.Executor = noRoom{}
	idle := filled(t, host.Cache("other"), historyDir, "git", 0)
	idle.release(false)
	client, err := Dial(Placement{Worker: host, DiskFull: func() { told = true }}, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	err = client.Open(t.Context(), Job{Repo: "demo"})
	client.Close(true)
	if host.Trim(1<<30, time.Time{}); !disk.Trouble(err) || !told || exists(idle.dir) {
		t.Errorf("the job got %v; the forge was told: %v; the cache is left: %v", err, told, exists(idle.dir))
	}
}

func TestTrimRemovesWhatIsOldestUntilTheRestFits(t *testing.T) {
	host, now := newHost(t), time.Now()
	folders := map[string]*folder{}
	for age, name := range []string{"newest", "newer", "older", "busy", "expired"} {
		f := filled(t, host.Cache(name), historyDir, "git", 1<<20)
		if folders[name] = f; name != "busy" {
			f.release(false)
		}
		if err := os.Chtimes(f.dir, now, now.Add(-time.Duration(age)*time.Hour)); err != nil {
			t.Fatal(err)
		}
	}
	defer folders["busy"].release(false)
	for _, step := range []struct {
		limit int64
		left  []string
	}{{1 << 30, []string{"newest", "newer", "older", "busy"}}, {7 << 19, []string{"newest", "newer", "busy"}}, {0, []string{"busy"}}} {
		host.Trim(step.limit, now.Add(-210*time.Minute))
		for name, f := range folders {
			if exists(f.dir) != slices.Contains(step.left, name) {
				t.Errorf("with room for %d bytes, %s is there: %v", step.limit, name, exists(f.dir))
			}
		}
	}
}
