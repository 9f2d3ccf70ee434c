package job

import (
	"io/fs"
	"path"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/refs/object"
)

// The hooks that a repository may have.
const (
	SetupHook  = ".agents/setup"
	ResumeHook = ".agents/resume"
)

const (
	maxHookSize = 64 << 10
	maxInputs   = 200
)

// hook is a script in a repository. The zero hook is none.
type hook struct {
	node    object.Node
	script  string
	command []string
}

func readHook(src object.Source, tree object.ID, name string) (h hook, err error) {
	if h.node, err = object.Lookup(src, tree, name); !h.node.Exists() {
		return hook{}, err
	}
	if _, size, _ := src.Stat(h.node.ID); !h.node.IsFile() || size > maxHookSize {
		return h, fault.New(fault.Invalid, "%s is not a script of up to %d KiB", name, maxHookSize>>10).Hint("make it a short shell script, which may call others")
	}
	saved, err := object.ReadAs(src, h.node.ID, object.KindBlob)
	if err == nil {
		err = h.parse(name, saved)
	}
	return h, err
}

// parse takes a script however it was saved: with no mode or #! line, a byte order mark or CRLF.
func (h *hook) parse(name string, saved []byte) error {
	decoded, err := text.Decode(saved)
	h.script, h.command = strings.ReplaceAll(decoded, "\r\n", "\n"), []string{"sh"}
	first, _, _ := strings.Cut(h.script, "\n")
	if line, ok := strings.CutPrefix(first, "#!"); ok && strings.TrimSpace(line) != "" {
		h.command = strings.Fields(line)
	}
	if h.script == string(saved) {
		h.command = append(h.command, name)
	} else {
		h.command = append([]string{"sh", "-c", `printf %s "$0" >/tmp/.hook && exec "$@" /tmp/.hook`, h.script}, h.command...)
	}
	return err
}

// inputs lists the paths that a script declares in comments like `# inputs: go.mod go.sum`.
func (h hook) inputs() (paths []string, err error) {
	for line := range strings.Lines(h.script) {
		comment, isComment := strings.CutPrefix(strings.TrimSpace(line), "#")
		label, list, _ := strings.Cut(comment, ":")
		if !isComment || !strings.EqualFold(strings.TrimSpace(label), "inputs") {
			continue
		}
		for name := range strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")) {
			name = path.Clean(name)
			if !fs.ValidPath(name) || name == "." || strings.ContainsAny(name, "*?") || len(paths) == maxInputs {
				return nil, fault.New(fault.Invalid, "%s cannot have %.100q among its inputs", SetupHook, name).
					Hint("name up to %d files or folders from the top of the repository, with no patterns", maxInputs)
			}
			paths = append(paths, name)
		}
	}
	return paths, nil
}

// Resume returns the command of a tree's resume hook, or nil.
func Resume(src object.Source, tree object.ID) ([]string, error) {
	h, err := readHook(src, tree, ResumeHook)
	return h.command, err
}
