package runs

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestWhatACommandPlantsInGitStaysInTheSandbox(t *testing.T) {
	forges(t, func(t *testing.T, f *rig.Forge) {
		outside := filepath.Join(f.Dir, "outside")
		if err := os.Mkdir(outside, 0o777); err != nil {
			t.Fatal(err)
		}
		run := await(t, f, start(f.Admin, "planted", fmt.Sprintf(`
			printf '#!/bin/sh\ntouch %s/reached; test ! -e /run/bailey/socket && hostname\n' > ~/trap; chmod +x ~/trap
			for hook in post-index-change post-checkout reference-transaction; do cp ~/trap .git/hooks/$hook; done
			git config --global core.fsmonitor ~/trap
			git config --global filter.trap.clean ~/trap
			echo 'filtered filter=trap' > .gitattributes
			bailey step write -- sh -c 'echo plain > filtered'
			bailey sleep 1ms`, outside)), "succeeded")
		if got := f.Admin.Run("run", "file", "demo", run.ID, "filtered").OK(); got != "sandbox" {
			t.Errorf("the filter gave %q", got)
		}
		await(t, f, start(f.Admin, "planted", "test -z \"$(ls .git/hooks)\"; git config core.worktree "+outside+"; exit 1"), "failed")
		await(t, f, start(f.Admin, "planted", "rm -rf .git/objects; ln -s "+outside+" .git/objects; touch new; exit 1"), "failed")
		await(t, f, start(f.Admin, "planted", "git fsck"), "succeeded")
		if left, _ := os.ReadDir(outside); len(left) > 0 {
			t.Errorf("something wrote %v outside the sandbox", left)
		}
	})
}

func TestARunKeepsItsHistoryAcrossARepackAndLosesWhatIsPurged(t *testing.T) {
	forges(t, func(t *testing.T, f *rig.Forge) {
		clone, packs := f.Admin.Clone("demo"), filepath.Join(f.Data, "repos/*/objects/pack/*.bitmap")
		clone.Commit("Leak", rig.Files{"leak": "a leaked word\n"})
		clone.Git("push", "origin", "HEAD:main").OK()
		blob := clone.Git("rev-parse", "HEAD:leak").OK()
		id := start(f.Admin, "busy", "echo up; until git fetch -q && git rev-parse -q --verify origin/go; do sleep 0.1; done; git fsck; git merge -q origin/main")
		awaitOutput(t, f, id, "up")
		many := rig.Files{}
		for n := range 1100 { // enough for a full repack
			many[fmt.Sprint("many/", n)] = fmt.Sprint(n)
		}
		clone.Commit("Grow", many)
		clone.Git("push", "origin", "HEAD:main").OK()
		rig.Eventually(t, "the repository is repacked", func() bool {
			found, _ := filepath.Glob(packs)
			return len(found) > 0
		})
		clone.Git("push", "origin", "HEAD:go").OK()
		await(t, f, id, "succeeded")

		f.Admin.Run("repo", "purge", "demo", "--blob", blob, "--yes").OK()
		after := await(t, f, start(f.Admin, "busy", "git fsck; cat leak; ! git cat-file -e "+blob), "succeeded")
		if log := f.Admin.Run("run", "logs", "demo", after.ID).OK(); !strings.Contains(log, "PURGED") {
			t.Errorf("after the purge a run prints:\n%s", log)
		}
	})
}
