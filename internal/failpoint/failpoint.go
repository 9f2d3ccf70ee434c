// Package failpoint names each step that changes the disk, so that a test can fail it or crash there.
//
// What can fail a step is in package steer, which only a build with the tag "failpoints" has. In any
// other, each function here is just its namesake in package os.
package failpoint

import "os"

// Intercept takes over each step, if it is set before the first.
var Intercept func(verb, path string, step func() error) error

// Do runs one step, named by what it does and to which path.
func Do(verb, path string, step func() error) error {
	if Intercept != nil {
		return Intercept(verb, path, step)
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
