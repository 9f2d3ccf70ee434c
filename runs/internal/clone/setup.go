package clone

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// What the result of the set-up hook keeps in its .git, beside info/exclude. Both are lists of paths.
const (
	madeList    = gitDir + "/made"    // the files that are not ignored
	ignoredList = gitDir + "/ignored" // the outermost of the others
)

// strip turns the set-up hook's workspace into its result: the files that the checkout did not have.
func strip(out io.Writer) error {
	missing, _ := os.ReadFile(MissingLFS) // there is none if nothing was
	if _, err := out.Write(missing); err != nil {
		return err
	}
	if err := relink(checkoutIndex, indexFile); err != nil {
		return err
	}
	made, err := untracked(".")
	if err != nil {
		return err
	}
	ignored, err := git{}.list("ls-files", "-z", "--others", "--ignored", "--directory", "--exclude-standard")
	if err != nil {
		return err
	}
	tracked, err := git{}.list("ls-files", "-z", "--recurse-submodules")
	if err != nil {
		return err
	}
	err = eachCheckedOut(".", func(path string) error {
		tracked = append(tracked, path+"/"+gitDir)
		return nil
	})
	if err != nil {
		return err
	}
	for _, path := range tracked {
		removeWithEmptyParents(path)
	}
	exclude, _ := os.ReadFile(excludeFile) // the hook may have removed it
	if err := os.RemoveAll(gitDir); err != nil {
		return err
	}
	return errors.Join(writeFile(excludeFile, exclude), writeFile(madeList, joinPaths(made)), writeFile(ignoredList, joinPaths(ignored)))
}

// setupFile is empty if there is no set-up hook.
func setupFile(name string) []byte {
	content, _ := os.ReadFile(filepath.Join(SetupPath, name))
	return content
}

// missingFromSetup lists the paths of one of the hook's lists that the workspace lacks.
func missingFromSetup(list string) []string {
	return slices.DeleteFunc(SplitPaths(setupFile(list)), exists)
}

// copyFromSetup gives the workspace what the hook made at these paths, where nothing else is in the way.
func copyFromSetup(paths ...string) error {
	for _, path := range paths {
		if path = filepath.Clean(path); exists(filepath.Join(SetupPath, path)) && os.MkdirAll(filepath.Dir(path), 0o755) == nil {
			if err := copyMissing(filepath.Join(SetupPath, path), path); err != nil {
				return err
			}
		}
	}
	return nil
}

// copyMissing copies a file or a folder, with its links and times. Whatever is there already wins.
func copyMissing(from, to string) error {
	return filepath.Walk(from, func(source string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		target := to + source[len(from):]
		switch there, missing := os.Lstat(target); {
		case missing == nil && info.IsDir() && !there.IsDir():
			return fs.SkipDir
		case missing == nil:
		case info.IsDir():
			return os.Mkdir(target, info.Mode().Perm()|0o700)
		case info.Mode().Type() == fs.ModeSymlink:
			link, err := os.Readlink(source)
			if err != nil {
				return err
			}
			return os.Symlink(link, target)
		case info.Mode().IsRegular():
			return copyFile(source, target, info)
		}
		return nil
	})
}

func copyFile(from, to string, info fs.FileInfo) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close(), os.Chtimes(to, time.Time{}, info.ModTime()))
}

// madeBySetup reports whether the set-up hook made a path, and it is still as the hook left it.
func madeBySetup(path string) bool {
	original := filepath.Join(SetupPath, path)
	made, err := os.Lstat(original)
	if err != nil {
		return false
	}
	now, err := os.Lstat(path)
	const executable = 0o100
	switch {
	case err != nil || (now.Mode()^made.Mode())&(fs.ModeType|executable) != 0:
		return false
	case made.IsDir():
		return true
	case made.Mode().Type() == fs.ModeSymlink:
		was, _ := os.Readlink(original)
		is, _ := os.Readlink(path)
		return was == is
	}
	return made.Size() == now.Size() && (made.ModTime().Equal(now.ModTime()) || sameContent(original, path))
}

// sameContent is false if either file cannot be read, which git will then complain of.
func sameContent(one, other string) bool {
	a, errA := os.Open(one)
	b, errB := os.Open(other)
	defer a.Close()
	defer b.Close()
	for x, y := make([]byte, 32<<10), make([]byte, 32<<10); errA == nil && errB == nil; {
		var n, m int
		n, errA = io.ReadFull(a, x)
		if m, errB = io.ReadFull(b, y); !bytes.Equal(x[:n], y[:m]) {
			return false
		}
	}
	ended := func(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) }
	return ended(errA) && ended(errB)
}
