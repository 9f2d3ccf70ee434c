// Package sweep looks for the values of secrets in a workspace and its home. It does that inside a sandbox, since a command has written them.
package sweep

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/bailey-forge/bailey/internal/scrub"
)

// Command is the word that makes the program sweep. It reads the values as a JSON list. If it finds one, or cannot read a file, it says where and fails.
const Command = "sweep-secrets"

func init() {
	if len(os.Args) != 2 || os.Args[1] != Command {
		return
	}
	var values []string
	err := json.NewDecoder(os.Stdin).Decode(&values)
	if err == nil {
		err = folders(scrub.New(values...), ".", os.Getenv("HOME"))
	}
	if err != nil {
		fmt.Fprint(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func folders(values *scrub.Set, roots ...string) error {
	for _, root := range roots {
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			link, _ := os.Readlink(path) // most are no link
			found := values.Has(path) || values.Has(link)
			if !found && entry.Type().IsRegular() {
				found, err = holds(values, path)
			}
			if found {
				return errors.New(values.Replace(path, "[secret]") + " holds the value of a secret")
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func holds(values *scrub.Set, path string) (bool, error) {
	file, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	w := &scrub.Writer{To: io.Discard, Set: values}
	if _, err := io.Copy(w, file); err != nil {
		return false, err
	}
	err = w.Close()
	return w.Found, err
}
