package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/runs"
)

const sshFailed = 255 // ssh's own status; any other is the command's

// sshForge is a forge that the system's ssh reaches.
type sshForge struct {
	address address
	program []string
	options []string
	guessed bool // from a remote that may be another git host
	// anyStatus says that the command may itself exit as ssh does when it fails. In that case ssh has said why.
	anyStatus bool
}

// findSSHForge works out where the forge is and how to run ssh. It connects to nothing.
func findSSHForge(ctx context.Context, config options, flags map[string]string) (forge sshForge, err error) {
	for name, value := range flags {
		if value == "" { // an unset shell variable must not pick another forge or identity
			return forge, fault.New(fault.Usage, "--%s is empty", name).Hint("give it a value, or leave it out")
		}
	}
	settings := readGitConfig(ctx)
	if given := flags["forge"]; given != "" {
		forge.address, err = parseForge(given, "--forge")
	} else if given := os.Getenv("BAILEY_FORGE"); given != "" {
		forge.address, err = parseForge(given, "BAILEY_FORGE")
	} else if runs.Sandboxed() {
		err = fault.New(fault.Denied, "the forge takes no commands from a check, the set-up hook, a preview or a copy of a run's files").
			Hint("send this one from a run, or from your own machine")
	} else {
		forge.address, err = forgeOfClone(ctx, settings)
		forge.guessed = !forge.address.isLocalForge()
	}
	if err != nil {
		return forge, err
	}
	identity := expandHome(cmp.Or(flags["identity"], os.Getenv("BAILEY_IDENTITY")))
	if forge.program, err = sshProgram(settings, identity); err != nil {
		return forge, err
	}
	if identity != "" {
		// ssh would only warn, and then sign in as whoever its other keys belong to.
		if _, err := os.Stat(identity); err != nil {
			return forge, fault.New(fault.Invalid, "cannot use the identity file: %v", errors.Unwrap(err)).
				Hint("set --identity or BAILEY_IDENTITY to the path of an SSH key")
		}
		// A shared connection from ~/.ssh/config may have been opened with another key.
		forge.options = append(identityOption(identity), "-o", "IdentitiesOnly=yes", "-o", "ControlPath=none")
	}
	if forge.address.isLocalForge() {
		if identity == "" && exists(config.LocalIdentity) {
			forge.options = identityOption(config.LocalIdentity)
		}
		if exists(config.LocalKnownHosts) { // ssh reads this one beside the user's own, and never writes it
			forge.options = append(forge.options, pathOption("GlobalKnownHostsFile", config.LocalKnownHosts)...)
		}
	}
	return forge, nil
}

var plainSSH = regexp.MustCompile(`^\s*([\w./~-]*/)?ssh\s`)

// sshProgram chooses as git does: GIT_SSH_COMMAND, then core.sshCommand, through a shell; then GIT_SSH.
func sshProgram(settings gitConfig, identity string) ([]string, error) {
	script := os.Getenv("GIT_SSH_COMMAND")
	if script == "" {
		config, err := settings()
		if err != nil {
			return nil, err
		}
		script = config["core.sshcommand"]
	}
	// ssh tries keys in order, so the chosen one must come before any that the script names.
	if ssh := plainSSH.FindString(script); ssh != "" && identity != "" {
		script = ssh + command.Quote(identityOption(identity)) + " " + script[len(ssh):]
	}
	if script != "" {
		return []string{"/bin/sh", "-c", script + ` "$@"`, "ssh"}, nil
	}
	return []string{cmp.Or(os.Getenv("GIT_SSH"), "ssh")}, nil
}

// identityOption is -i for any path: ssh expands % in one.
func identityOption(path string) []string {
	return pathOption("IdentityFile", strings.ReplaceAll(path, "%", "%%"))
}

func pathOption(name, path string) []string {
	return []string{"-o", name + `="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(path) + `"`}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (f sshForge) argv(words []string) []string {
	argv := slices.Concat(f.program, f.options)
	if f.address.port != "" {
		argv = append(argv, "-p", f.address.port)
	}
	return append(argv, strings.TrimPrefix(f.address.user+"@"+f.address.host, "@"), command.Quote(words))
}

func (f sshForge) Run(ctx context.Context, words []string, stdio command.Stdio) (int, error) {
	argv := f.argv(words)
	ssh := exec.CommandContext(ctx, argv[0], argv[1:]...)
	ssh.Stdin, ssh.Stdout, ssh.Stderr = stdio.In, stdio.Out, stdio.Err
	ssh.Cancel = func() error { return ssh.Process.Signal(syscall.SIGTERM) } // lets it restore the terminal
	ssh.WaitDelay = time.Second
	err := ssh.Run()
	switch exit := ssh.ProcessState.ExitCode(); {
	case err != nil && ctx.Err() != nil:
		return 0, fault.New(fault.Conflict, "interrupted").Hint("the command may have taken effect; check before you repeat it")
	case errors.Is(err, syscall.E2BIG):
		return 0, fault.New(fault.Limit, "the command line is too long").Hint("give - as the long value, and send it on standard input")
	case ssh.ProcessState == nil:
		return 0, fault.New(fault.Invalid, "cannot run ssh: %v", err).Hint("install OpenSSH's client, or name one in GIT_SSH_COMMAND")
	case exit == sshFailed && !f.anyStatus, exit < 0:
		return 0, fault.New(fault.Invalid, "ssh could not reach or sign in to the forge at %s, or lost the connection", f.address).
			Hint("check that `bailey serve` runs there and knows your key (--identity FILE picks one). For another, %s", addressHint)
	default:
		return exit, nil
	}
}

// confirm makes sure that a host is a Bailey forge before a secret is sent to it. A clone's remote may be
// any git host, and that would get the whole command line and its input before it refused them.
func (f sshForge) confirm(ctx context.Context, stderr io.Writer) error {
	var answer bytes.Buffer
	exit, err := f.Run(ctx, []string{"whoami", "--json"}, command.Stdio{Out: &answer, Err: stderr})
	if err != nil {
		return err
	}
	var who struct{ Name string }
	if exit == 0 && json.Unmarshal(answer.Bytes(), &who) == nil && who.Name != "" {
		return nil
	}
	return fault.New(fault.Invalid, "this clone's remote at %s did not answer as a forge that knows you, so the command and its secret were not sent", f.address).
		Hint("add the forge as a remote named bailey, or name it with --forge ssh://git@HOST:PORT")
}
