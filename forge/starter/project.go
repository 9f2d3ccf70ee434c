package starter

import (
	"cmp"
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// A recipe is how to prepare and test the code of one language.
type recipe struct {
	Language string
	Inputs   []string // of the set-up hook
	Setup    []string // its lines
	Check    string   // empty if the project has no tests to run
	Env      []string // lines of YAML, such as one that moves the tools' cache out of an image, which is read-only
	Hosts    []string // where packages come from

	registry registry
	mirrored bool // Env names a registry from the user's own settings
}

// project is the top of a work tree.
type project struct{ fs.FS }

// recognise returns a recipe for each language whose manifest lies at the top.
func recognise(ctx context.Context, root *os.Root) (all []recipe) {
	p := project{root.FS()}
	for _, detect := range []func() *recipe{p.goModule, p.nodePackage, p.pythonProject, p.rustCrate} {
		if r := detect(); r != nil {
			r.useRegistry(ctx, root.Name())
			all = append(all, *r)
		}
	}
	return all
}

func (p project) has(name string) bool {
	_, err := fs.Stat(p, name)
	return err == nil
}

func (p project) among(names ...string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return !p.has(name) })
}

// read returns nothing for a file that cannot be read. The first check then says what is wrong with it.
func (p project) read(name string) []byte {
	content, _ := fs.ReadFile(p, name)
	return content
}

// members lists the manifests of a workspace's packages. The hook must see a Place's changes to them, or they would not match its lock file.
func (p project) members(manifest string) (all []string) {
	const most = 90 // for each of two languages, within the limit on a hook's inputs
	for _, pattern := range []string{"*/", "*/*/"} {
		found, _ := fs.Glob(p, pattern+manifest) // fails only on a malformed pattern
		all = append(all, found...)
	}
	all = slices.DeleteFunc(all, regexp.MustCompile(`(^|/)(\.|node_modules/|vendor/)|[^\w@./-]`).MatchString)
	return all[:min(len(all), most)]
}

// hostsIn lists the hosts of the addresses that follow a pattern in a lock file.
func (p project) hostsIn(lock, pattern string) (hosts []string) {
	for _, found := range regexp.MustCompile(pattern+`https?://([\w.:-]+)/`).FindAllSubmatch(p.read(lock), -1) {
		hosts = append(hosts, string(found[1]))
	}
	return hosts
}

func (p project) goModule() *recipe {
	if !p.has("go.mod") {
		return nil
	}
	return &recipe{Language: "go", Inputs: []string{"go.mod", "go.sum"}, Setup: []string{"go mod download"}, Check: "go test ./...",
		Env: []string{"GOPATH: /home/sandbox/go"}, registry: goRegistry}
}

func (p project) nodePackage() *recipe {
	if !p.has("package.json") {
		return nil
	}
	r := &recipe{Language: "node", Setup: []string{"npm install --no-package-lock --no-audit --no-fund"}, registry: npmRegistry}
	var manifest struct {
		Scripts        struct{ Test, Build string }
		PackageManager string
	}
	_ = json.Unmarshal(p.read("package.json"), &manifest) // a broken one has no scripts
	lock, npm := "package-lock.json", "npm"
	if p.has(lock) {
		r.Setup = []string{"npm ci --no-audit --no-fund"}
	} else if others := p.among("pnpm-lock.yaml", "yarn.lock"); len(others) > 0 {
		const path = "PATH=~/.local/bin:$PATH "
		manager := map[string]string{"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn"}[others[0]]
		lock, npm = others[0], path+"npm" // since scripts call their package manager by name
		// Another release of pnpm may refuse the lock file.
		release := cmp.Or(regexp.MustCompile(`^pnpm@[\d.]+`).FindString(manifest.PackageManager), manager)
		r.Setup = []string{"npm install --global --prefix ~/.local " + release, path + manager + " install --frozen-lockfile"}
	}
	r.Inputs = slices.Concat([]string{"package.json", lock, ".npmrc"}, p.among("pnpm-workspace.yaml"), p.members("package.json"))
	r.Hosts = p.hostsIn(lock, `resolved"?:? "`)
	if test := manifest.Scripts.Test; test != "" && !strings.Contains(test, "no test specified") {
		r.Check = npm + " test"
	} else if manifest.Scripts.Build != "" {
		r.Check = npm + " run build"
	}
	return r
}

func (p project) pythonProject() *recipe {
	const python = "~/.venv/bin/python"
	requirements := p.among("requirements.txt", "requirements-dev.txt", "requirements-test.txt")
	inputs := append(p.among("pyproject.toml", "setup.py", "setup.cfg"), requirements...)
	if len(inputs) == 0 {
		return nil
	}
	r := &recipe{Language: "python", Inputs: inputs, Setup: []string{"python3 -m venv --system-site-packages ~/.venv"},
		registry: pipRegistry}
	install := p.pythonPackage()
	for _, name := range requirements {
		install = append(install, "-r", name)
	}
	if folder, ok := p.unittestFolder(); ok {
		r.Check = python + " -m unittest discover -s " + folder
	} else if p.hasPythonTests() { // pytest fails if it finds none
		r.Check, install = python+" -m pytest", append(install, "pytest")
	}
	if len(install) > 0 {
		r.Setup = append(r.Setup, python+" -m pip install --disable-pip-version-check "+strings.Join(install, " "))
	}
	return r
}

// pythonPackage returns the arguments that install the project itself, if its tests need that.
func (p project) pythonPackage() []string {
	var manifest struct {
		Project struct {
			Dependencies []string
			Extras       map[string][]string `toml:"optional-dependencies"`
		}
		Tool struct{ Poetry *struct{} }
	}
	_ = toml.Unmarshal(p.read("pyproject.toml"), &manifest) // a broken one has no dependencies
	for _, extra := range []string{"test", "tests", "testing", "dev"} {
		if len(manifest.Project.Extras[extra]) > 0 {
			return []string{"-e", "'.[" + extra + "]'"}
		}
	}
	if len(manifest.Project.Dependencies) > 0 || manifest.Tool.Poetry != nil || p.has("setup.py") || (p.has("pyproject.toml") && p.has("src")) {
		return []string{"-e", "."}
	}
	return nil
}

func (p project) hasPythonTests() (found bool) {
	isTest := regexp.MustCompile(`^(test.*|.*_test)\.py$`)
	_ = fs.WalkDir(p, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || entry.IsDir() && name != "." && (entry.Name()[0] == '.' || p.has(name+"/pyvenv.cfg")):
			return fs.SkipDir
		case isTest.MatchString(entry.Name()):
			found = true
			return fs.SkipAll
		}
		return nil
	})
	return found
}

// unittestFolder finds tests that all need only the standard library's runner.
func (p project) unittestFolder() (string, bool) {
	var files []string
	for _, pattern := range []string{"test*.py", "*/test*.py", "*/*/test*.py"} {
		found, _ := fs.Glob(p, pattern) // fails only on a malformed pattern
		files = append(files, found...)
	}
	if len(files) == 0 {
		return "", false
	}
	folder := path.Dir(files[0])
	return folder, slices.Contains([]string{".", "test", "tests"}, folder) && !slices.ContainsFunc(files, func(name string) bool {
		source := string(p.read(name))
		return path.Dir(name) != folder || !strings.Contains(source, "TestCase") || strings.Contains(source, "pytest")
	})
}

func (p project) rustCrate() *recipe {
	if !p.has("Cargo.toml") {
		return nil
	}
	return &recipe{Language: "rust", Inputs: append([]string{"Cargo.toml", "Cargo.lock"}, p.members("Cargo.toml")...),
		Setup: []string{"cargo fetch"}, Check: "cargo test --workspace", Env: []string{"CARGO_HOME: /home/sandbox/.cargo"},
		Hosts: append(cargoHosts(), p.hostsIn("Cargo.lock", `source = "(?:git|sparse)\+`)...)}
}
