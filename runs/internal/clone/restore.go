package clone

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/refs/object/oid"
)

func (c Config) restore(to Restore) error {
	if err := unpack(to.Pack); err != nil {
		return err
	}
	if err := c.restoreRefs(to.State); err != nil {
		return err
	}
	if err := to.Git.write(); err != nil { // before the files, since it says which of them are ignored
		return err
	}
	entries, err := unusualEntries(".")
	for flag, paths := range flaggedPaths(entries) {
		err = errors.Join(err, git{}.update(paths, "--no-"+flag))
	}
	if err != nil {
		return err
	}
	stageWhatMayMatch(to.Files)
	if err := checkOutFiles(to.Files); err != nil {
		return err
	}
	if err := removeUntracked("."); err != nil {
		return err
	}
	if err := copyFromSetup(missingFromSetup(madeList)...); err != nil {
		return err
	}
	for _, path := range SplitPaths(to.Git[removedFile]) {
		if filepath.IsLocal(path) && madeBySetup(path) {
			removeWithEmptyParents(path)
		}
	}
	if err := updateSubmodules(false); err != nil {
		return err
	}
	for _, folder := range to.Folders {
		if filepath.IsLocal(folder) {
			_ = os.MkdirAll(folder, 0o755) // after a retry, a file may have its name
		}
	}
	return restoreIndex(to.State)
}

// stageWhatMayMatch keeps the checkout from replacing a file that is right already. The command may have it open,
// as in `bailey wait review > file`. If git fails here, the checkout only writes more.
func stageWhatMayMatch(tree oid.ID) {
	_ = git{}.do("update-index", "-q", "--unmerged", "--refresh")
	differing, _ := git{}.run("diff-index", "-z", "--cached", "--name-only", "--diff-filter=a", "--ignore-submodules", tree.String())
	_ = git{}.update(slices.DeleteFunc(SplitPaths(differing), func(path string) bool {
		info, err := os.Lstat(path)
		return err != nil || !info.Mode().IsRegular()
	}), "--add", "--replace", "--info-only")
}

func (c Config) restoreRefs(to State) error {
	for name, content := range to.Git {
		if strings.HasPrefix(name, tagsFolder) {
			if err := (git{stdin: content}).do("hash-object", "-w", "-t", "tag", "--stdin"); err != nil {
				return err
			}
		}
	}
	now, wanted, err := listRefs()
	if err != nil {
		return err
	}
	maps.Copy(wanted, to.Git.Refs())
	wanted["refs/heads/"+c.Branch] = to.Branch
	head := to.Head.String()
	if to.On != "" {
		wanted["refs/heads/"+to.On], head = to.Head, "ref: refs/heads/"+to.On
	}
	// HEAD is detached meanwhile, and deletions go first, since one transaction cannot replace a/b by a.
	if err := writeFile(gitDir+"/HEAD", []byte(to.Head.String()+"\n")); err != nil {
		return err
	}
	var deletions, updates []byte
	for name, id := range differing(now, wanted) {
		if id.IsZero() {
			deletions = fmt.Appendln(deletions, "delete", name)
		} else {
			updates = fmt.Appendln(updates, "update", name, id)
		}
	}
	for _, commands := range [][]byte{deletions, updates} {
		if commands != nil {
			if err := (git{stdin: commands}).do("update-ref", "--no-deref", "--stdin"); err != nil {
				return err
			}
		}
	}
	return writeFile(gitDir+"/HEAD", []byte(head+"\n"))
}

// write replaces the state files.
func (g GitFiles) write() (err error) {
	for _, name := range append([]string{"AUTO_MERGE", "index.lock"}, stateNames...) {
		err = errors.Join(err, os.RemoveAll(filepath.Join(gitDir, name)))
	}
	err = errors.Join(err, writeFile(excludeFile, setupFile(excludeFile)))
	for path, content := range g {
		if IsGitFile(path) && within(path, stateNames) {
			err = errors.Join(err, writeFile(filepath.Join(gitDir, path), content))
		}
	}
	return err
}

// restoreIndex follows a checkout of the state's files, and keeps what git knows of their times.
func restoreIndex(to State) error {
	staged := to.Index
	if staged.IsZero() {
		staged = to.Head
	}
	if err := (git{}).do("read-tree", "--reset", "--no-sparse-checkout", staged.String()); err != nil {
		return err
	}
	if stages := to.Git[unmergedFile]; stages != nil {
		if err := (git{stdin: stages}).do("update-index", "-z", "--index-info"); err != nil {
			return err
		}
	}
	if intended := present(to.Git[intendedFile]); len(intended) > 0 {
		if err := (git{stdin: joinPaths(intended)}).do("add", "--intent-to-add", "--force", "--pathspec-from-file=-", "--pathspec-file-nul"); err != nil {
			return err
		}
	}
	for _, flag := range []string{assumeUnchanged, skipWorktree} {
		if err := (git{}).update(present(to.Git[flag]), "--"+flag); err != nil {
			return err
		}
	}
	// Plumbing such as `git diff-index` takes a file whose time has changed for one that has.
	return git{lenient: true}.do("update-index", "-q", "--unmerged", "--refresh")
}

func present(list []byte) []string {
	return slices.DeleteFunc(SplitPaths(list), func(path string) bool { return !exists(path) })
}
