package starter

import (
	"context"
	"io/fs"
	"os"
	"regexp"
	"slices"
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
	mirror   string // says where the recipe names a registry from the user's own settings
}

// project is the top of a work tree.
type project struct{ fs.FS }

// recognise returns a recipe for each language whose manifest lies at the top.
func recognise(ctx context.Context, root *os.Root) (all []recipe) {
	p := project{root.FS()}
	rust := func() *recipe { return p.rustCrate(ctx) }
	for _, detect := range []func() *recipe{p.goModule, p.nodePackage, p.pythonProject, rust} {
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
	for _, found := range regexp.MustCompile(pattern+`https?://([\w.:-]+)`).FindAllSubmatch(p.read(lock), -1) {
		hosts = append(hosts, string(found[1]))
	}
	return hosts
}

func (p project) goModule() *recipe {
	if !p.has("go.mod") {
		return nil
	}
	const compile = "go list -e -export -deps -test ./... >/dev/null || true # compiles once, so that checks need not; a broken trunk must not stop them"
	return &recipe{Language: "go", Inputs: []string{"go.mod", "go.sum"}, Setup: []string{"go mod download", compile}, Check: "go test ./...",
		Env: []string{"GOPATH: /home/sandbox/go"}, registry: goRegistry}
}
