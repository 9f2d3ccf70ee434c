package starter

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
)

const attachHook = "reference-transaction"

// WriteAttachHook gives a clone the git hook that attaches an agent's session at each push. It is the choice of
// whoever works in that clone, so it never goes into a folder of hooks that others share.
func WriteAttachHook(ctx context.Context, dir string) (Outcome, error) {
	out, err := exec.CommandContext(ctx, "git", "-C", dir, "rev-parse", "--path-format=absolute", "--git-common-dir", "--git-path", "hooks").Output()
	if err != nil {
		return Outcome{}, fault.New(fault.Invalid, "%s is in no git clone", dir).Hint("run this in a clone, or give its folder")
	}
	gitDir, hooks, _ := strings.Cut(strings.TrimSuffix(string(out), "\n"), "\n")
	if hooks != filepath.Join(gitDir, "hooks") {
		return Outcome{}, fault.New(fault.Conflict, "core.hooksPath is %s, which other clones or people may share", hooks).
			Hint("unset it for this clone, or attach sessions by hand with `bailey place attach`")
	}
	content, err := files.ReadFile("files/" + attachHook + ".txt")
	if err != nil {
		return Outcome{}, err
	}
	root, err := os.OpenRoot(gitDir)
	if err != nil {
		return Outcome{}, err
	}
	defer root.Close()
	name, path := "hooks/"+attachHook, filepath.Join(hooks, attachHook)
	if err := create(root, name, content); !errors.Is(err, fs.ErrExist) {
		return Outcome{path, "created"}, err
	}
	if present, err := root.ReadFile(name); err != nil || !bytes.Equal(present, content) {
		return Outcome{}, fault.New(fault.Conflict, "%s is another hook", path).Hint("move it away and run this again, and then call it from the new one")
	}
	return Outcome{path, "kept"}, nil
}
