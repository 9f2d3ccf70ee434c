package sandbox

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/sandbox/internal/wire"
)

// newPlan checks a Spec whose limits are filled in, and turns it into orders for the first process.
func newPlan(spec Spec, owner int) (*wire.Plan, error) {
	if len(spec.Command) == 0 || spec.Command[0] == "" {
		return nil, fault.New(fault.Usage, "there is no command to run").Hint("name a program and its arguments")
	}
	if slices.ContainsFunc(spec.Command, hasNUL) {
		return nil, fault.New(fault.Invalid, "the command holds a NUL byte").Hint("pass binary data in a file")
	}
	env, err := environment(spec)
	if err != nil {
		return nil, err
	}
	entries, err := layout(spec, owner)
	if err != nil {
		return nil, err
	}
	binary, err := binaryEntries(spec)
	if err != nil {
		return nil, err
	}
	plan := &wire.Plan{
		Command: spec.Command, Guest: spec.Guest, Env: env, Entries: append(entries, binary...),
		Socket: spec.Socket != nil, Stdin: spec.Stdin != nil, TempHome: spec.Home == "", AsRoot: isRoot(),
		Memory: spec.Limits.Memory, Processes: spec.Limits.Processes, Disk: spec.Limits.Disk, Temp: spec.Limits.Temp,
	}
	for port, service := range spec.Ports {
		if port < 1024 || service == nil {
			return nil, fault.New(fault.Invalid, "port %d cannot be served in a sandbox", port).Hint("give a port from 1024 up, with a service")
		}
		plan.Ports = append(plan.Ports, int64(port))
	}
	return plan, nil
}

func hasNUL(s string) bool { return strings.ContainsRune(s, 0) }

func environment(spec Spec) ([]string, error) {
	values := map[string]string{"PATH": systemPath, "LANG": "C.UTF-8"}
	if spec.Image != nil {
		if err := setVariables(values, spec.Image.Env); err != nil {
			return nil, err
		}
	}
	path, err := searchPath(spec, values["PATH"])
	if err != nil {
		return nil, err
	}
	// An image's own user is not the sandbox's, and its home could not be written to.
	maps.Copy(values, map[string]string{"PATH": path, "HOME": homePath, "USER": insideUser, "LOGNAME": insideUser})
	if err := setVariables(values, spec.Env); err != nil {
		return nil, err
	}
	var env []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		env = append(env, name+"="+values[name])
	}
	return env, nil
}

func searchPath(spec Spec, system string) (string, error) {
	folders := []string{filepath.Dir(BinaryPath)}
	if spec.Image != nil {
		return strings.Join(append(folders, system, borrowedPath), ":"), nil
	}
	for _, toolchain := range spec.Toolchains {
		if toolchain, err := filepath.Abs(toolchain); err != nil {
			return "", err
		} else if _, err := os.Stat(toolchain + "/bin"); err == nil {
			folders = append(folders, toolchain+"/bin")
		} else if filepath.Base(toolchain) == "bin" {
			folders = append(folders, toolchain)
		}
	}
	return strings.Join(append(folders, system), ":"), nil
}

func setVariables(values map[string]string, pairs []string) error {
	for i, pair := range pairs {
		name, value, ok := strings.Cut(pair, "=")
		if !ok || name == "" || hasNUL(pair) {
			// The text stays out of the message, as it may be a secret.
			return fault.New(fault.Invalid, "environment variable %d is malformed", i+1).Hint("write NAME=value, with no NUL byte")
		}
		values[name] = value
	}
	return nil
}
