package starter

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/pelletier/go-toml/v2"
)

func (p project) rustCrate(ctx context.Context) *recipe {
	if !p.has("Cargo.toml") {
		return nil
	}
	r := &recipe{Language: "rust", Inputs: append([]string{"Cargo.toml", "Cargo.lock"}, p.members("Cargo.toml")...),
		Setup: []string{"cargo fetch"}, Check: "cargo test --workspace", Env: []string{"CARGO_HOME: /home/sandbox/.cargo"}}
	user, _ := os.UserHomeDir() // without one there is no cache
	home := cargoHome(cmp.Or(os.Getenv("CARGO_HOME"), filepath.Join(user, ".cargo")))
	if len(home.hosts()) == 0 && p.needsCrates() {
		home.meetRegistry(ctx)
	}
	r.Hosts = append(home.hosts(), p.hostsIn("Cargo.lock", `source = "(?:git|sparse)\+`)...)
	if mirror := home.mirror(); mirror != "" { // no variable can name it
		config := fmt.Sprintf("[source]\ncrates-io.replace-with = \"mirror\"\nmirror.registry = %q", mirror)
		r.Setup = append([]string{"mkdir -p ~/.cargo", "echo " + shellquote.Join(config) + " > ~/.cargo/config.toml"}, r.Setup...)
		r.Hosts, r.mirror = append(r.Hosts, hostOf(strings.TrimPrefix(mirror, "sparse+"))), hookPath+" has Cargo's mirror"
	}
	return r
}

func (p project) needsCrates() bool {
	return bytes.Contains(p.read("Cargo.lock"), []byte("registry+")) || bytes.Contains(p.read("Cargo.toml"), []byte("dependencies"))
}

// cargoHome is the folder of the user's settings and cache. No command of Cargo's prints its registries, so they are read from there.
type cargoHome string

// hosts are those of the registries that Cargo has used. Each has a folder named HOST-HASH, with the address of its downloads.
// One that is a git repository is from an old Cargo.
func (home cargoHome) hosts() (hosts []string) {
	indexes := filepath.Join(string(home), "registry", "index")
	folders, _ := os.ReadDir(indexes)
	for _, folder := range folders {
		var config struct{ DL string }
		saved, _ := os.ReadFile(filepath.Join(indexes, folder.Name(), "config.json"))
		_, notGit := os.Stat(filepath.Join(indexes, folder.Name(), ".git"))
		if hash := strings.LastIndexByte(folder.Name(), '-'); hash > 0 && notGit != nil && json.Unmarshal(saved, &config) == nil {
			hosts = append(hosts, folder.Name()[:hash], hostOf(config.DL))
		}
	}
	return hosts
}

// meetRegistry has Cargo look up one crate, which puts its registry in the cache and downloads no code.
// It does that outside the project, whose settings could have Cargo start any program.
func (home cargoHome) meetRegistry(ctx context.Context) {
	dir, err := os.MkdirTemp("", "bailey-init-")
	if err != nil {
		return
	}
	defer os.RemoveAll(dir)
	manifest := filepath.Join(dir, "Cargo.toml")
	if os.WriteFile(manifest, []byte("package = {name = 'ask', version = '0.0.0'}\nlib.path = 'none.rs'\ndependencies.libc = '*'\n[workspace]\n"), 0o600) == nil {
		registry{ask: []string{"cargo", "generate-lockfile", "--manifest-path", manifest}}.answer(ctx, "/", append(os.Environ(), "CARGO_NET_RETRY=0"))
	}
}

// mirror is the address, without a login, of the registry that the user has in the place of the usual one.
func (home cargoHome) mirror() string {
	var config struct {
		Source map[string]struct {
			Registry    string
			ReplaceWith string `toml:"replace-with"`
		}
		Registries map[string]struct{ Index string }
	}
	saved, _ := os.ReadFile(filepath.Join(string(home), "config.toml"))
	_ = toml.Unmarshal(saved, &config) // a missing or broken one names no mirror
	name := config.Source["crates-io"].ReplaceWith
	if address := cmp.Or(config.Source[name].Registry, config.Registries[name].Index); addresses.MatchString(address) {
		return logins.ReplaceAllString(address, "://")
	}
	return ""
}
