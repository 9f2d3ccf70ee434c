// Package starter writes the files with which a repository begins to use Bailey.
package starter

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"text/template"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/jailer/policy"
)

const (
	agentsFile = "AGENTS.md"
	hookPath   = ".agents/setup"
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
// Its notes say what is left for the user to fill in.
func Write(ctx context.Context, dir string) (all []Outcome, notes []string, err error) {
	root, err := os.OpenRoot(top(dir))
	if err != nil {
		return nil, nil, fault.New(fault.Invalid, "%v", err).Hint("run this in a clone, or give its folder")
	}
	defer root.Close()
	plan := planFor(recognise(ctx, root))
	for _, name := range []string{policy.Path, hookPath, skillPath, agentsFile} {
		content, err := plan.fill(path.Base(name) + ".txt")
		if err != nil {
			return all, nil, err
		}
		action, err := "created", create(root, name, content)
		if _, missing := root.Lstat(name); errors.Is(err, fs.ErrExist) && missing == nil {
			if action, err = "kept", nil; name == agentsFile {
				action, err = extend(root, string(content))
			}
		}
		if err != nil {
			return all, nil, fault.New(fault.Invalid, "cannot write %s: %v", name, err).Hint("correct that, and run `bailey init` again")
		}
		all = append(all, Outcome{name, action})
		if name == policy.Path && action == "created" {
			notes = plan.notes
		}
	}
	return all, notes, nil
}

// plan is what the files' templates are filled with.
type plan struct {
	Recipes, Checks []recipe
	Env, Hosts      []string
	notes           []string
}

func planFor(recipes []recipe) plan {
	p := plan{Recipes: recipes}
	for _, r := range recipes {
		if r.Check != "" {
			p.Checks = append(p.Checks, r)
		} else {
			p.notes = append(p.notes, fmt.Sprintf("The %s project has no tests to run, so add a check to %s yourself.", r.Language, policy.Path))
		}
		if p.Env = append(p.Env, r.Env...); r.mirror != "" {
			p.notes = append(p.notes, r.mirror+" from your own settings, without a login, so read it before you commit. Give a login with `bailey secret set`.")
		}
		if p.Hosts = append(p.Hosts, r.Hosts...); len(r.Hosts) == 0 {
			p.notes = append(p.notes, fmt.Sprintf("If the %s project downloads packages, add their hosts under network in %s.", r.Language, policy.Path))
		}
	}
	return p
}

func (p plan) fill(name string) ([]byte, error) {
	source, err := files.ReadFile("files/" + name)
	if err != nil {
		return nil, err
	}
	parsed, err := template.New(name).Parse(string(source))
	if err != nil {
		return nil, err
	}
	var filled bytes.Buffer
	err = parsed.Execute(&filled, p)
	return filled.Bytes(), err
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
