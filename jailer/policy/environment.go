package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/bailey-forge/bailey/internal/yamlfile"
)

const (
	maxServices         = 8
	maxVariables        = 100
	maxServiceHosts     = 16
	maxImageNameSize    = 400
	defaultReadyTimeout = time.Minute
)

// Environment is what runs, checks and the set-up hook find around the workspace.
type Environment struct {
	Image    string   // their root; empty for the host's system folders
	Env      []string // NAME=value, sorted
	Services []Service
	Preview  Preview
}

// Service is a program, such as a database, that runs beside a command.
type Service struct {
	Name    string
	Image   string // empty for the command's own root
	Run     string // a shell line; empty for the image's own command
	Env     []string
	Hosts   []string      // names that lead to the loopback, where it listens
	Ready   string        // a shell line that succeeds once the service can be used
	Timeout time.Duration // for getting ready
}

// Images names each image that the environment needs, once.
func (e Environment) Images() []string {
	names := []string{e.Image}
	for _, service := range e.Services {
		names = append(names, service.Image)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(image string) bool { return image == "" })
}

// Hosts are the names of all services.
func (e Environment) Hosts() (names []string) {
	for _, service := range e.Services {
		names = append(names, service.Hosts...)
	}
	return names
}

// checkHosts refuses a name that would hide an allowed host. Tools take no proxy to a service, nor to any name below it.
func (e Environment) checkHosts(r *yamlfile.Reader, line int, allowed []string) {
	for _, name := range e.Hosts() {
		for _, entry := range allowed {
			if host, _, _ := strings.Cut(entry, ":"); strings.HasSuffix("."+host, "."+name) {
				r.Fail(line, "a service has the host name %s, so tools would not reach %s through the proxy; give the service another", name, entry)
			}
		}
	}
}

// stated is a text that changes with all that a check's result can depend on. It is empty for the default environment.
func (e Environment) stated() string {
	if e.Image == "" && len(e.Env)+len(e.Services) == 0 {
		return ""
	}
	return fmt.Sprintf(" %q %q %q", e.Image, e.Env, e.Services)
}

func readEnvironment(r *yamlfile.Reader, v yamlfile.Value, e *Environment) {
	r.Mapping(v, yamlfile.Fields{
		"image":    yamlfile.Into(r, &e.Image, parseImage),
		"env":      func(v yamlfile.Value) { e.Env = readVariables(r, v) },
		"services": func(v yamlfile.Value) { e.Services = readServices(r, v) },
		"preview":  func(v yamlfile.Value) { e.Preview = readPreview(r, v) },
	})
}

func readServices(r *yamlfile.Reader, list yamlfile.Value) (services []Service) {
	taken := map[string]int{}
	r.ListUpTo(maxServices, list, "a service", "services", func(v yamlfile.Value) {
		service := Service{Timeout: defaultReadyTimeout}
		seen := r.Mapping(v, yamlfile.Fields{
			"name":    r.UniqueName(&service.Name, taken, parseName),
			"image":   yamlfile.Into(r, &service.Image, parseImage),
			"run":     yamlfile.Into(r, &service.Run, yamlfile.AsTyped),
			"env":     func(v yamlfile.Value) { service.Env = readVariables(r, v) },
			"hosts":   yamlfile.Each(r, &service.Hosts, parseServiceHost),
			"ready":   yamlfile.Into(r, &service.Ready, yamlfile.AsTyped),
			"timeout": yamlfile.Into(r, &service.Timeout, parseTimeout),
		})
		r.Require(v, seen, "name")
		if seen != nil && seen["image"] == 0 && seen["run"] == 0 {
			r.Refuse(v, "needs an image key, a run key or both")
		}
		if len(service.Hosts) > maxServiceHosts {
			r.Refuse(v, "has more than %d host names", maxServiceHosts)
		}
		services = append(services, service)
	})
	return services
}

func readVariables(r *yamlfile.Reader, v yamlfile.Value) (env []string) {
	r.Pairs(v, func(line int, variable, value string) {
		switch {
		case variable == "" || !consistsOf(strings.ToLower(variable), "_."):
			r.Fail(line, `"%s" cannot be the name of a variable; use letters, digits, dots and underscores`, yamlfile.Redact(variable))
		case strings.HasPrefix(variable, "BAILEY_"):
			r.Fail(line, "variables that start with BAILEY_ are the forge's own; choose another name")
		case strings.ContainsRune(value, 0):
			r.Fail(line, "the value of a variable cannot hold a NUL byte")
		case len(env) == maxVariables:
			r.Refuse(v, "holds more than %d variables", maxVariables)
		default:
			env = append(env, variable+"="+value)
		}
	})
	slices.Sort(env)
	return env
}

func parseServiceHost(s string) ([]string, error) {
	if s = strings.ToLower(s); !isHostName(s) {
		return nil, errors.New("must be a host's name, such as db, with no port")
	}
	return []string{s}, nil
}

func parseImage(s string) (string, error) {
	if _, err := name.ParseReference(s); err != nil || len(s) > maxImageNameSize {
		return "", errors.New("must be an image's name in lower case, such as HOST/team/dev:1 or HOST/team/dev@sha256:DIGEST, with no scheme")
	}
	return s, nil
}
