package starter

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// ownHeaders has native addons built with the headers that came with Node. Otherwise node-gyp downloads them, from a host that is not allowed.
const ownHeaders = `export npm_config_nodedir="$(node -p 'path.resolve(process.execPath, "../..")')" # for native addons`

func (p project) nodePackage() *recipe {
	if !p.has("package.json") {
		return nil
	}
	var manifest struct {
		Scripts        struct{ Test, Build string }
		PackageManager string
	}
	_ = json.Unmarshal(p.read("package.json"), &manifest) // a broken one has no scripts
	lock := append(p.among("package-lock.json", "pnpm-lock.yaml", "yarn.lock"), "package-lock.json")[0]
	manager, install := p.nodeManager(lock, manifest.PackageManager)
	r := &recipe{Language: "node", Setup: append([]string{ownHeaders}, install...), registry: npmRegistry}
	r.Inputs = slices.Concat([]string{"package.json", lock, ".npmrc"},
		p.among("pnpm-workspace.yaml", ".yarnrc", ".yarnrc.yml", ".yarn/releases", ".yarn/plugins", ".yarn/patches", "patches"), p.members("package.json"))
	r.Hosts = append(p.hostsIn(lock, `resolved"?:? "`), p.hostsIn(".yarnrc.yml", `npmRegistryServer: *["']?`)...)
	if test := manifest.Scripts.Test; test != "" && !strings.Contains(test, "no test specified") {
		r.Check = manager + " test"
	} else if manifest.Scripts.Build != "" {
		r.Check = manager + " run build"
	}
	return r
}

// nodeManager returns how to call the package manager that a lock file belongs to, and the lines that install the packages with it.
// It takes the release that the manifest names, since another may refuse the lock file.
func (p project) nodeManager(lock, named string) (manager string, install []string) {
	const (
		fetch = "npm install --global --prefix ~/.local "
		pnpm  = "PATH=~/.local/bin:$PATH pnpm" // since scripts call their package manager by name
		yarn  = "PATH=~/.local/bin:$PATH yarn"
	)
	release := func(name string) string {
		return strings.TrimPrefix(regexp.MustCompile(`^`+name+`@[\d.]+`).FindString(named), name)
	}
	switch {
	case lock == "pnpm-lock.yaml":
		return pnpm, []string{fetch + "pnpm" + release("pnpm"), pnpm + " install --frozen-lockfile"}
	case lock == "yarn.lock" && bytes.Contains(p.read(lock), []byte("\n__metadata:")):
		// Yarn 2 and later are another package, and ignore npm's settings. The project's own settings prevail over those of the home.
		program := "@yarnpkg/cli-dist" + release("yarn")
		if bytes.Contains(p.read(".yarnrc.yml"), []byte("yarnPath:")) {
			program = "yarn" // which starts the one that the project has committed
		}
		return yarn, []string{fetch + program, `echo "npmRegistryServer: $(npm config get registry)" > ~/.yarnrc.yml`, yarn + " install --immutable"}
	case lock == "yarn.lock":
		return yarn, []string{fetch + "yarn" + cmp.Or(release("yarn"), "@1"), yarn + " install --frozen-lockfile",
			yarn + " cache clean # or each workspace would get a copy of it"}
	case p.has(lock):
		return "npm", []string{"npm ci --no-audit --no-fund"}
	}
	return "npm", []string{"npm install --no-package-lock --no-audit --no-fund"}
}
