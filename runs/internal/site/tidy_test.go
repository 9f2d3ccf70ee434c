package site

import (
	"cmp"
	"log/slog"
	"os"
	"slices"
	"testing"
)

func TestForgetRemovesEachSiteAsSoonAsItIsIdle(t *testing.T) {
	store := (&Host{Log: slog.Default()}).Open(nil, t.TempDir())
	take := func(names ...string) *Site {
		s, err := store.take(t.Context(), store.path(names...))
		if err = cmp.Or(err, os.MkdirAll(s.dir, 0o700), s.writeSeal(seal{})); err != nil {
			t.Fatal(err)
		}
		return s
	}
	take(placesDir, "asleep").Release()
	working, cache := take(placesDir, "working"), take(setupDir, "key")
	if err := store.Forget(t.Context()); err != nil || !slices.Equal(store.sites(), []string{working.dir, cache.dir}) {
		t.Fatalf("it leaves %v: %v", store.sites(), err)
	}
	if _, whole := working.readSeal(); whole {
		t.Error("a site that is in use would outlast a crash")
	}
	working.Release()
	cache.Release()
	if left := store.sites(); len(left)+len(store.inUse)+len(store.host.warm) > 0 {
		t.Errorf("on disk %v, in use %v, warm %v", left, store.inUse, store.host.warm)
	}
}
