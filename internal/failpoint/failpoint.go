// Package failpoint names each step that changes the disk, so that a test can fail it or crash there.
//
// Only a build with the tag "failpoints" can be made to fail. In any other, each function here is
// just its namesake in package os.
package failpoint

import "os"

// Do runs one step, named by what it does and to which path.
func Do(verb, path string, step func() error) error {
	if err := reach(verb, path); err != nil {
		return &os.PathError{Op: verb, Path: path, Err: err}
	}
	return step()
}

// Mkdir makes a private folder.
func Mkdir(dir string) error { return Do("mkdir", dir, func() error { return os.Mkdir(dir, 0o700) }) }

// WriteFile writes a private file, and does not sync it.
func WriteFile(path string, data []byte) error {
	return Do("write", path, func() error { return os.WriteFile(path, data, 0o600) })
}

// Rename is [os.Rename].
func Rename(from, to string) error {
	return Do("rename", to, func() error { return os.Rename(from, to) })
}

// Remove is [os.Remove].
func Remove(path string) error { return Do("remove", path, func() error { return os.Remove(path) }) }
