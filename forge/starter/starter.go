// Package starter writes the files with which a repository begins to use Bailey.
package starter

import (
	"embed"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/jailer/policy"
)

const (
	agentsFile = "AGENTS.md"
	skillPath  = ".agents/skills/bailey/SKILL.md" // the section names it, however that has been reworded since
)

//go:embed files
var files embed.FS

// Outcome is what became of one file: created, extended or kept.
type Outcome struct {
	Path   string `json:"path"`
	Action string `json:"action"`
}

// Write adds what is missing at the top of the work tree that holds dir, or else in dir. It follows no link out of there.
func Write(dir string) (all []Outcome, err error) {
	root, err := os.OpenRoot(top(dir))
	if err != nil {
		return nil, fault.New(fault.Invalid, "%v", err).Hint("run this in a clone, or give its folder")
	}
	defer root.Close()
	for _, name := range []string{policy.Path, ".agents/setup", skillPath, agentsFile} {
		content, _ := files.ReadFile("files/" + path.Base(name) + ".txt")
		action, err := "created", create(root, name, content)
		if _, missing := root.Lstat(name); errors.Is(err, fs.ErrExist) && missing == nil {
			if action, err = "kept", nil; name == agentsFile {
				action, err = extend(root, string(content))
			}
		}
		if err != nil {
			return all, fault.New(fault.Invalid, "cannot write %s: %v", name, err).Hint("correct that, and run `bailey init` again")
		}
		all = append(all, Outcome{name, action})
	}
	return all, nil
}

func top(dir string) string {
	start, err := filepath.Abs(dir)
	if _, missing := os.Stat(dir); err != nil || missing != nil {
		return dir
	}
	for at := start; at != filepath.Dir(at); at = filepath.Dir(at) {
		if _, err := os.Lstat(filepath.Join(at, ".git")); err == nil {
			return at
		}
	}
	return dir
}

func create(root *os.Root, name string, content []byte) error {
	mode := fs.FileMode(0o666)
	if strings.HasPrefix(string(content), "#!") {
		mode = 0o777
	}
	if err := root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	return write(root, name, os.O_CREATE|os.O_EXCL, mode, string(content))
}

func write(root *os.Root, name string, flags int, mode fs.FileMode, content string) error {
	file, err := root.OpenFile(name, os.O_WRONLY|flags, mode)
	if err != nil {
		return err
	}
	_, err = file.WriteString(content)
	return errors.Join(err, file.Close())
}

// extend adds the section to the end, with the file's own line endings.
func extend(root *os.Root, section string) (action string, err error) {
	saved, err := root.ReadFile(agentsFile)
	if err != nil {
		return "", err
	}
	decoded, err := text.Decode(saved)
	if err != nil || strings.Contains(decoded, skillPath) {
		return "kept", err
	}
	if !strings.HasSuffix(string(saved), decoded) {
		return "", errors.New("it is not saved as UTF-8")
	}
	if decoded != "" {
		section = "\n" + section
	}
	if decoded != "" && !strings.HasSuffix(decoded, "\n") {
		section = "\n" + section
	}
	if strings.Contains(decoded, "\r\n") {
		section = strings.ReplaceAll(section, "\n", "\r\n")
	}
	return "extended", write(root, agentsFile, os.O_APPEND, 0, section)
}
