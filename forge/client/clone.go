package client

import (
	"context"
	"errors"
	"os/exec"
	"strings"
	"sync"

	"github.com/bailey-forge/bailey/internal/fault"
)

// gitConfig is git's configuration in the working directory. It is read once, and only if asked for.
type gitConfig func() (map[string]string, error)

func readGitConfig(ctx context.Context) gitConfig {
	return sync.OnceValues(func() (map[string]string, error) {
		listed, err := git(ctx, "config", "--list", "-z")
		config := map[string]string{}
		for entry := range strings.SplitSeq(listed, "\x00") {
			key, value, _ := strings.Cut(entry, "\n")
			config[key] = value
		}
		return config, err
	})
}

// forgeOfClone returns the forge that the clone around us came from, or else the local one.
func forgeOfClone(ctx context.Context, read gitConfig) (address, error) {
	config, err := read()
	if err != nil {
		return address{}, err
	}
	if _, inClone := config["core.repositoryformatversion"]; !inClone {
		return localForge, nil
	}
	remotes, err := sshRemotes(ctx)
	if err != nil {
		return address{}, err
	}
	preferred := []string{"bailey"}
	if len(remotes) > 1 && remotes["bailey"] == "" {
		branch, err := git(ctx, "branch", "--show-current")
		if err != nil {
			return address{}, err
		}
		preferred = []string{config["branch."+strings.TrimSpace(branch)+".remote"], "origin"}
	}
	for only := range remotes {
		if len(remotes) == 1 {
			preferred = []string{only}
		}
	}
	for _, name := range preferred {
		if remote, ok := remotes[name]; ok {
			return parseRemote(remote, "the URL of the remote "+name)
		}
	}
	return localForge, nil
}

// sshRemotes returns each remote's first SSH URL, for fetching or else pushing, after insteadOf.
func sshRemotes(ctx context.Context) (map[string]string, error) {
	listed, err := git(ctx, "remote", "--verbose")
	remotes := map[string]string{}
	for line := range strings.Lines(listed) {
		name, rest, _ := strings.Cut(line, "\t")
		if end := strings.LastIndex(rest, " ("); end >= 0 && remotes[name] == "" && isSSH(rest[:end]) {
			remotes[name] = rest[:end]
		}
	}
	return remotes, err
}

// git asks the user's own git, with all its configuration. A machine without git has no clones.
func git(ctx context.Context, args ...string) (string, error) {
	out, err := exec.CommandContext(ctx, "git", args...).Output()
	if err == nil || errors.Is(err, exec.ErrNotFound) {
		return string(out), nil
	}
	cause := err.Error()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok && len(failed.Stderr) > 0 {
		cause = strings.TrimSpace(string(failed.Stderr))
	}
	return "", fault.New(fault.Invalid, "cannot read git's settings: %s", cause).Hint("make `git %s` work here", strings.Join(args, " "))
}
