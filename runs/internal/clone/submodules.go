package clone

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// checkedOutRef, in a submodule, is the commit at which the command was given it.
const checkedOutRef = "refs/bailey/checked-out"

func submodulesIn(dir string) ([]indexEntry, error) {
	entries, err := unusualEntries(dir)
	return slices.DeleteFunc(entries, func(e indexEntry) bool { return e.mode != gitlinkMode }), err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// eachCheckedOut visits the submodules that have files, and theirs.
func eachCheckedOut(dir string, visit func(path string) error) error {
	modules, err := submodulesIn(dir)
	for i := 0; i < len(modules) && err == nil; i++ {
		if path := filepath.Join(dir, modules[i].path); exists(path + "/" + gitDir) {
			if err = eachCheckedOut(path, visit); err == nil {
				err = visit(path)
			}
		}
	}
	return err
}

// updateSubmodules checks out each submodule that the sandbox may fetch. The others are empty, as in any clone, and the log says why.
// With anew it clones them again, so that nothing is left of an earlier job's access or changes.
func updateSubmodules(anew bool) error {
	if !exists(".gitmodules") && !exists(gitDir+"/modules") {
		return nil
	}
	modules, err := submodulesIn(".")
	if anew && err == nil {
		err = os.RemoveAll(gitDir + "/modules")
	}
	for i := 0; i < len(modules) && err == nil; i++ {
		err = updateSubmodule(modules[i].path, anew)
	}
	if err != nil {
		return err
	}
	return eachCheckedOut(".", func(path string) error {
		if err := (git{}).do("-C", path, "update-ref", checkedOutRef, "HEAD"); err != nil {
			return err
		}
		return removeUntracked(path)
	})
}

const submoduleHint = "if it is on another host and the work needs it, list that host under network.allow in the policy"

func updateSubmodule(path string, anew bool) error {
	if anew {
		if err := emptyFolder(path); err != nil {
			return err
		}
	}
	lenient := git{lenient: true}
	_ = lenient.do("submodule", "--quiet", "sync", "--", path) // the update fails alike
	if err := lenient.do("submodule", "--quiet", "update", "--init", "--recursive", "--force", "--checkout", "--", path); err != nil {
		reason, _, _ := strings.Cut(err.Error(), "\nfatal: clone of") // what follows is a second try
		fmt.Fprintf(os.Stderr, "bailey: the submodule %s is not checked out whole: %s\nhint: %s\n", path, reason, submoduleHint)
		if changed, _ := lenient.run("diff-files", "--name-only", "--ignore-submodules=dirty", "--", path); len(changed) > 0 || !exists(path+"/"+gitDir) {
			return emptyFolder(path)
		}
	}
	return copyFromSetup(path)
}

func emptyFolder(path string) error {
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	return os.Mkdir(path, 0o755)
}

// judgeSubmodule says whether the command has moved a submodule that has files, and what of the work in it cannot be delivered.
// A merge moves only the index's entry, and a checkout that the command never moved must not take that back.
func judgeSubmodule(e indexEntry, c change) (moved bool, problem string, err error) {
	inside, lenient := []string{"-C", e.path}, git{lenient: true}
	head, err := git{}.id(append(inside, "rev-parse", "HEAD")...)
	if err != nil {
		return false, "", err
	}
	given, _ := git{}.id(append(inside, "rev-parse", "--quiet", "--verify", checkedOutRef)...) // the command may have added it
	paths, _ := lenient.list("config", "-z", "--file=.gitmodules", "--get-regexp", `\.path$`)  // there may be none
	own, err := lenient.run(append(inside, "rev-list", "--max-count=1", "--ignore-missing", "HEAD", e.id, "--not", "--remotes", "--tags", "FETCH_HEAD", checkedOutRef, "--")...)
	var added []string
	if err == nil && strings.HasSuffix(c.submodule, "U") {
		added, err = untracked(e.path)
	}
	switch {
	case !slices.ContainsFunc(paths, func(setting string) bool { return strings.HasSuffix(setting, "\n"+e.path) }):
		problem = nestedRepository
	case len(own) > 0:
		problem = "The submodule is at a commit that its origin does not have. Make that change in the submodule's own repository."
	case strings.Contains(c.submodule, "M") || len(added) > 0:
		problem = "The submodule has changes that are not committed. Make them in its own repository, or list them in its .gitignore."
	}
	return head != given, problem, err
}

const nestedRepository = "This is a git repository of its own. Remove its .git, keep it in /tmp, or list it in .gitignore."
