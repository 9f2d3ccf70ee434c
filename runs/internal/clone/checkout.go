package clone

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/refs/object/oid"
)

const (
	gitDir     = ".git"
	indexFile  = gitDir + "/index"
	configFile = gitDir + "/config"
	privateDir = gitDir + "/bailey"
	// checkoutIndex is the index as the latest checkout left it, so the next one writes only the files that have changed.
	checkoutIndex = privateDir + "/checkout-index"
	checkoutTree  = privateDir + "/checkout-tree"
	excludeFile   = gitDir + "/info/exclude"
	// MissingLFS exists if the LFS filter has left a pointer in place of a file. It has a line with the URL of each such object.
	MissingLFS = privateDir + "/pointer-left"
	// checkoutRefs is the refs of the latest checkout. A state holds only those that differ.
	checkoutRefs = privateDir + "/checkout-refs"
)

func (c Config) checkout(to Checkout) error {
	// The last command's .git may hold anything. Its submodules stay until their files are gone.
	if info, err := os.Lstat(gitDir); err == nil && info.IsDir() {
		entries, err := os.ReadDir(gitDir)
		for _, entry := range entries {
			if !entry.IsDir() || !slices.Contains([]string{"bailey", "modules"}, entry.Name()) {
				err = errors.Join(err, os.RemoveAll(filepath.Join(gitDir, entry.Name())))
			}
		}
		if err != nil {
			return err
		}
	}
	if err := c.create(to.Head, to.Refs); err != nil {
		return err
	}
	if err := unpack(to.Pack); err != nil {
		return err
	}
	if err := checkOutChanges(to.Files); err != nil {
		return err
	}
	var err error
	if !to.CopySetup {
		err = removeLeftovers(to.Files)
	} else if exists(SetupPath) {
		err = errors.Join(copyFromSetup("."), copyMissing(SetupHomePath, os.Getenv("HOME")))
	}
	if err != nil {
		return err
	}
	if err := updateSubmodules(true); err != nil || to.Clean {
		return err
	}
	return c.restore(Restore{State: to.State})
}

// checkOutChanges writes only the files that have changed since the last checkout, unless git would now write the others differently.
func checkOutChanges(tree oid.ID) error {
	last, _ := os.ReadFile(checkoutTree) // a new workspace has none
	reusable := len(last) > 0 && !exists(MissingLFS)
	if reusable && string(last) != tree.String() {
		changed, err := git{index: checkoutIndex}.list("diff-index", "-z", "--cached", "--name-only", tree.String())
		reusable = err == nil && !slices.ContainsFunc(changed, func(path string) bool { return filepath.Base(path) == ".gitattributes" })
	}
	if err := errors.Join(os.RemoveAll(checkoutTree), os.RemoveAll(MissingLFS)); err != nil {
		return err
	}
	if reusable {
		if err := relink(checkoutIndex, indexFile); err != nil {
			return err
		}
	}
	if err := checkOutFiles(tree); err != nil {
		return err
	}
	if err := relink(indexFile, checkoutIndex); err != nil {
		return err
	}
	return writeFile(checkoutTree, []byte(tree.String())) // last, since it vouches for that index
}

// create writes what `git clone --shared` would, without starting git or reading the forge's refs from disk.
func (c Config) create(head oid.ID, refs []byte) error {
	if info, err := os.Lstat(gitDir); err == nil && !info.IsDir() {
		if err := os.Remove(gitDir); err != nil {
			return err
		}
	}
	return errors.Join(
		writeFile(configFile, c.text()),
		writeFile(gitDir+"/HEAD", []byte("ref: refs/heads/"+c.Branch+"\n")),
		writeFile(gitDir+"/packed-refs", refs),
		writeFile(checkoutRefs, refs),
		writeFile(gitDir+"/refs/heads/"+c.Branch, []byte(head.String()+"\n")),
		writeFile(gitDir+"/refs/remotes/origin/HEAD", []byte("ref: refs/remotes/origin/"+c.Trunk+"\n")),
		writeFile(gitDir+"/objects/info/alternates", []byte(ObjectsPath+"\n")),
		writeFile(excludeFile, setupFile(excludeFile)),
		os.MkdirAll(gitDir+"/hooks", 0o755),
	)
}

var configEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// Quote writes a value or a subsection's name for a git config file.
func Quote(s string) string { return `"` + configEscapes.Replace(s) + `"` }

func (c Config) text() []byte {
	text := fmt.Appendf(nil, "[core]\n\trepositoryformatversion = 0\n[user]\n\tname = %s\n\temail = %s\n"+
		"[remote \"origin\"]\n\turl = %s\n\tfetch = +refs/heads/*:refs/remotes/origin/*\n", Quote(c.Name), Quote(c.Email), Quote(c.Origin))
	for _, branch := range slices.Compact([]string{c.Trunk, c.Branch}) {
		text = fmt.Appendf(text, "[branch %s]\n\tremote = origin\n\tmerge = %s\n", Quote(branch), Quote("refs/heads/"+branch))
	}
	return text
}

// writeFile replaces whatever has the name, such as a link or a FIFO.
func writeFile(name string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	if err := os.RemoveAll(name); err != nil {
		return err
	}
	return os.WriteFile(name, content, 0o644)
}

func unpack(pack []byte) error {
	if len(pack) == 0 {
		return nil
	}
	return git{stdin: pack}.do("unpack-objects", "-q")
}

// checkOutFiles makes the index and the tracked files those of a tree.
func checkOutFiles(tree oid.ID) error {
	if err := (git{}).do("read-tree", "--reset", "-u", "--no-sparse-checkout", "--no-recurse-submodules", tree.String()); err != nil {
		return nameFilter(err)
	}
	return nil
}

// removeLeftovers also removes what git cannot record, and so a replay leaves alone: an earlier command's FIFOs, sockets and empty folders.
func removeLeftovers(tree oid.ID) error {
	listed := background(func() ([]string, error) { return git{}.list("ls-tree", "-r", "-d", "-z", "--name-only", tree.String()) })
	others, err := outermostUntracked(git{})
	if err == nil && len(others) > 0 {
		err = removeUntrackedAndEmpty()
	}
	if err != nil {
		return err
	}
	if err := copyFromSetup(slices.Concat(missingFromSetup(madeList), missingFromSetup(ignoredList))...); err != nil {
		return err
	}
	folders, err := listed()
	for _, folder := range append(folders, ".") {
		entries, _ := os.ReadDir(folder) // git has just written to it
		for _, entry := range entries {
			if entry.Type()&(fs.ModeNamedPipe|fs.ModeSocket) != 0 {
				err = errors.Join(err, os.Remove(filepath.Join(folder, entry.Name())))
			}
		}
	}
	return err
}

func removeUntrackedAndEmpty() error {
	if err := removeUntracked("."); err != nil {
		return err
	}
	empty, err := emptyFolders(git{})
	for _, folder := range slices.DeleteFunc(empty, madeBySetup) {
		removeWithEmptyParents(folder)
	}
	return err
}

// removeUntracked leaves in a repository's folder only what is tracked, ignored, or as the set-up hook made it.
func removeUntracked(dir string) error {
	// Removing a .gitignore brings more files to light.
	for again := true; again; {
		again = false
		paths, err := untracked(dir)
		if err != nil {
			return err
		}
		for _, path := range paths {
			if err := os.RemoveAll(path); err != nil {
				return err
			}
			if !exists(filepath.Join(SetupPath, path)) {
				removeWithEmptyParents(path)
				again = again || filepath.Base(path) == ".gitignore"
			} else if err := copyFromSetup(path); err != nil {
				return err
			}
		}
	}
	return nil
}

// untracked leaves out what is as the set-up hook made it.
func untracked(dir string) ([]string, error) {
	paths, err := git{}.list("-C", dir, "ls-files", "-z", "--others", "--exclude-standard")
	for i, path := range paths {
		paths[i] = filepath.Join(dir, path)
	}
	return slices.DeleteFunc(paths, madeBySetup), err
}

func removeWithEmptyParents(path string) {
	for _ = os.Remove(path); path != "."; {
		if path = filepath.Dir(path); os.Remove(path) != nil {
			return
		}
	}
}

func (r Read) copyTo(w io.Writer) error {
	resolved, err := filepath.EvalSymlinks(r.Path)
	if info, statErr := os.Lstat(r.Path); err != nil || statErr != nil || !filepath.IsLocal(r.Path) || resolved != filepath.Clean(r.Path) || !info.Mode().IsRegular() {
		return errors.New("there is no such plain file in the workspace")
	}
	file, err := os.Open(r.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w, io.LimitReader(file, r.Limit))
	return err
}
