package clone

import (
	"fmt"
	"os"
	"strings"

	"github.com/bailey-forge/bailey/refs/object/oid"
)

// updateSubmodules checks out each submodule that the sandbox may fetch. The others stay empty, as in any clone, and the log says why.
func updateSubmodules() error {
	if _, err := os.Lstat(".gitmodules"); err != nil {
		return nil //nolint:nilerr // without that file there are none
	}
	entries, err := git{}.list("ls-files", "-z", "--stage")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if _, path, _ := strings.Cut(entry, "\t"); strings.HasPrefix(entry, gitlinkMode) {
			if err := (git{lenient: true}).do("submodule", "--quiet", "update", "--init", "--recursive", "--force", "--checkout", "--", path); err != nil {
				reason, _, _ := strings.Cut(err.Error(), "\nfatal: clone of") // what follows is a second try
				fmt.Fprintf(os.Stderr, "bailey: the submodule %s is not checked out: %s\n", path, reason)
			}
		}
	}
	modules, err := git{}.list("submodule", "--quiet", "foreach", "--recursive", `printf '%s\0' "$displaypath"`)
	for i := 0; i < len(modules) && err == nil; i++ {
		err = removeUntracked(modules[i])
	}
	return err
}

// judgeSubmodule says whether the submodule's commit belongs in the result, and what of the work in it cannot be delivered.
// The commits of a submodule are in another repository, to which a run cannot push.
func judgeSubmodule(c change, base oid.ID) (moved bool, problem string, err error) {
	var added []string
	if c.submodule[3] == 'U' {
		if added, err = untracked(c.path); err != nil {
			return false, "", err
		}
	}
	if c.submodule[2] == 'M' || len(added) > 0 {
		problem = "the submodule " + c.path + " has changes that are not committed"
	}
	if _, err := os.Lstat(c.path + "/" + gitDir); err != nil {
		return c.worktree != '.', problem, nil //nolint:nilerr // it is not checked out
	}
	head, err := git{}.id("-C", c.path, "rev-parse", "HEAD")
	if err != nil {
		return false, "", err
	}
	// A merge moves only the index's entry. A checkout that the command never moved must not take that back.
	if was, _ := (git{}).id("rev-parse", "--quiet", "--verify", base.String()+":"+c.path); head == was {
		return false, problem, nil
	}
	own, err := git{}.run("-C", c.path, "rev-list", "--max-count=1", "HEAD", "--not", "--remotes", "--tags")
	if len(own) > 0 && !fetched(c.path, head) {
		problem = "the submodule " + c.path + " is at a commit that its origin does not have"
	}
	return true, problem, err
}

// fetched knows a commit that is on none of the origin's branches, and was fetched by its hash.
func fetched(path string, commit oid.ID) bool {
	last, _ := git{}.id("-C", path, "rev-parse", "--quiet", "--verify", "FETCH_HEAD")
	return last == commit
}
