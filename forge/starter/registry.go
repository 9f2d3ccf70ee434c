package starter

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/jailer/policy"
)

// A registry is how to learn where a package manager gets packages, and how to tell it that in a sandbox.
// The manager itself is asked, so that a team's own mirror is allowed, and no other.
type registry struct {
	variable string
	ask      []string // prints the variable's value, and then a line for any other address that it downloads from
}

var (
	goRegistry  = registry{"GOPROXY", []string{"go", "env", "GOPROXY"}}
	npmRegistry = registry{"npm_config_registry", []string{"npm", "config", "get", "registry"}}
	// No command of pip's prints its default index, or the host of that index's files.
	pipRegistry = registry{"PIP_INDEX_URL", []string{"python3", "-I", "-c", `
from pip._internal.commands import create_command
from pip._internal.models.index import PyPI
index = create_command("install").parse_args([])[0].index_url
print(index)
if index == PyPI.simple_url:
    print("https://" + PyPI.file_storage_domain)`}}
)

var (
	addresses = regexp.MustCompile(`https?://[^,|\s]+`)
	logins    = regexp.MustCompile(`://[^/]*@`)
)

// useRegistry allows the hosts that the user gets packages from. A sandbox has none of the user's settings, so a mirror is also named to it.
func (r *recipe) useRegistry(ctx context.Context, dir string) {
	if variable := r.registry.variable; variable != "" {
		answer := r.registry.answer(ctx, dir, os.Environ())
		for _, address := range addresses.FindAllString(answer, -1) {
			r.Hosts = append(r.Hosts, hostOf(address))
		}
		bare := slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(strings.ToUpper(pair), strings.ToUpper(variable)+"=") })
		bare = append(bare, "GOENV=off", "NPM_CONFIG_USERCONFIG="+os.DevNull, "npm_config_userconfig="+os.DevNull, "PIP_CONFIG_FILE="+os.DevNull)
		if value, _, _ := strings.Cut(answer, "\n"); addresses.MatchString(value) && answer != r.registry.answer(ctx, dir, bare) {
			r.Env, r.mirror = append(r.Env, fmt.Sprintf("%s: %q", variable, strings.TrimSpace(value))), policy.Path+" has "+variable
		}
	}
	r.Hosts = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(r.Hosts))), func(host string) bool { return host == "" })
}

// answer leaves out the login of each address. It is empty if the tool is missing.
func (r registry) answer(ctx context.Context, dir string, env []string) string {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	ask := exec.CommandContext(ctx, r.ask[0], r.ask[1:]...)
	ask.Dir, ask.Env = dir, slices.Concat(env, []string{"GOTOOLCHAIN=local", "npm_config_update_notifier=false"}) // so that it fetches no tool
	answer, _ := ask.Output()
	return logins.ReplaceAllString(string(answer), "://")
}

func hostOf(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return u.Host
}
