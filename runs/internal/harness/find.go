package harness

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
)

// Program is a harness as it is installed on a worker's machine. Its paths are the same in a sandbox.
type Program struct {
	Path string
	Node string   // runs it, if it is a Node.js script
	Show []string // what a sandbox must be shown for that, and no more of a user's home
}

const pathVariable, nodeVariable = "BAILEY_HARNESS_PATH", "BAILEY_HARNESS_NODE"

// Env tells the driver in a sandbox where the program is, which only the worker knows.
func (p Program) Env() []string {
	return []string{pathVariable + "=" + p.Path, nodeVariable + "=" + p.Node}
}

// systemFolders are in every sandbox.
var systemFolders = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"}

// OnForge is what messages call the forge's own machine.
const OnForge = "the forge's host"

// Find looks in the mounts, and then on PATH. An ACP agent is found in the sandbox, like any command. machine names this one in errors.
func Find(name string, mounts []string, machine string) (Program, error) {
	h, err := named(name)
	if err != nil || h.npm == "" {
		return Program{}, err
	}
	var folders []string
	visible := slices.Clone(systemFolders)
	for _, mount := range mounts {
		mount, _ = filepath.Abs(mount)
		visible = append(visible, mount)
		folders = append(folders, mount+"/bin", mount+"/.bin", mount+"/node_modules/.bin", mount)
	}
	folders = append(folders, filepath.SplitList(os.Getenv("PATH"))...)
	p := Program{Path: lookIn(folders, name)}
	if p.Path == "" {
		return p, fault.New(fault.NotFound, "the harness %s is not installed on %s", name, machine).
			Hint("an admin can run `npm install -g %s` there; if the PATH there lacks it, serve with --mount and the folder that `npm prefix -g` prints", h.npm)
	}
	if h.replaced != "" && strings.Contains(p.Path, "/node_modules/"+h.replaced+"/") {
		return p, fault.New(fault.NotFound, "the harness %s has moved, and %s has only its old package", name, machine).
			Hint("an admin can run `npm uninstall -g %s` and `npm install -g %s` there; `run retry` then goes on from the recorded turns", h.replaced, h.npm)
	}
	p.Path = h.behindStub(p.Path)
	needed := p.Path
	if top, _, packaged := strings.Cut(p.Path, "/node_modules/"); packaged {
		needed = top + "/node_modules" // with the packages that it loads
	}
	if strings.HasSuffix(p.Path, ".js") {
		if p.Node = lookIn(folders, "node"); p.Node == "" {
			return p, fault.New(fault.NotFound, "the harness %s needs Node.js, which is not found on %s", name, machine).Hint("an admin can put it on the PATH there, or in a --mount")
		}
	}
	for _, path := range []string{needed, cmp.Or(p.Node, needed)} {
		if !slices.ContainsFunc(visible, func(folder string) bool { return strings.HasPrefix(path+"/", folder+"/") }) {
			p.Show, visible = append(p.Show, path), append(visible, path)
		}
	}
	return p, nil
}

// npmPlatform is this machine as npm's packages name it.
var npmPlatform = "linux-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)

// behindStub looks for the native program as Node.js would for a package, if the path leads to a stub.
// Since npm 12, install scripts do not run unless they are allowed.
func (h harness) behindStub(path string) string {
	const largestStub = 64 << 10
	if info, err := os.Stat(path); err != nil || h.native == "" || info.Size() > largestStub {
		return path
	}
	var folders []string
	for folder := filepath.Dir(path); strings.Contains(folder, "/node_modules"); {
		folder = filepath.Dir(folder)
		folders = append(folders, folder+"/node_modules")
	}
	return cmp.Or(lookIn(folders, h.native), path)
}

// lookIn returns a program's path with no links in it.
func lookIn(folders []string, name string) string {
	for _, folder := range folders {
		path, _ := filepath.EvalSymlinks(filepath.Join(folder, name))
		if info, err := os.Stat(path); err == nil && filepath.IsAbs(path) && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return path
		}
	}
	return ""
}
