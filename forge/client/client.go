// Package client runs the command table from a user's machine.
//
// [Run] decides which words to send: it answers help and usage errors offline, reads the files
// that a command names and refuses a private key. A transport then carries the words. The usual one
// runs the system's ssh, so that ~/.ssh/config, agents and security keys work as they do for git.
package client

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/mcpd"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/runs"
)

// parser is the offline half of a [command.Table].
type parser interface {
	Parse(argv []string, local command.Local) (*command.Request, error)
}

// transport carries a command's words to where they run. stdio.In is nil when the command reads nothing.
// An error means that the forge was not reached; a command that it refused has only a status.
type transport interface {
	Run(ctx context.Context, words []string, stdio command.Stdio) (exit int, err error)
}

// options are what [Run] supplies, and tests replace.
type options struct {
	Table    parser
	Commands []command.Topic // commands that the program runs itself, to list in help
	Forge    transport       // nil finds a forge and reaches it with ssh

	// Files that `bailey serve` may have written. Each is used only if it exists, and only for the
	// forge at the default local address.
	LocalIdentity, LocalKnownHosts string
}

var sshFlags = []command.Topic{
	{Name: "forge", Args: "URL", Summary: "the forge (default $BAILEY_FORGE, this clone's SSH remote, or " + localForge.String() + ")"},
	{Name: "identity", Args: "FILE", Summary: "the SSH key to sign in with (default $BAILEY_IDENTITY, or ssh's own choice)"},
}

func run(ctx context.Context, config options, argv []string, stdio command.Stdio) (exit int, err error) {
	local := command.Local{Commands: config.Commands}
	if config.Forge == nil {
		local.Flags = sshFlags
	}
	if words, flags := splitLocal(argv, local.Flags); len(words) > 0 && words[0] == mcpd.Command {
		return stream(ctx, config, words, flags, stdio)
	}
	request, err := config.Table.Parse(argv, local)
	if err != nil {
		return 0, err
	}
	if request.Help != "" {
		if _, err := io.WriteString(stdio.Out, request.Help); err != nil {
			return 0, fault.New(fault.Invalid, "cannot print help: %v", err).Hint("check where standard output leads")
		}
		return 0, nil
	}
	if err := request.ReadFiles(openIfPath); err != nil {
		return 0, err
	}
	forge := config.Forge
	if forge == nil {
		found, err := findSSHForge(ctx, config, request.Local)
		if err != nil {
			return 0, err
		}
		if found.guessed && request.HoldsSecret() {
			if err := found.confirm(ctx, stdio.Err); err != nil {
				return 0, err
			}
		}
		if request.Name() == api.RunShellOp.Name && !request.JSON {
			return found.forShell(stdio).Run(ctx, request.Words(), stdio)
		}
		forge = found
	}
	// ssh would swallow all of standard input, and with it the rest of a `while read` loop.
	input, err := request.ReadStdin(stdio.In)
	if err != nil {
		return 0, err
	}
	if stdio.In = nil; len(input) > 0 {
		stdio.In = bytes.NewReader(input)
	}
	return forge.Run(ctx, request.Words(), stdio)
}

// openIfPath opens the file that value names. It returns nil for a value that is itself the content.
func openIfPath(label, value string) (io.ReadCloser, error) {
	file, err := os.Open(expandHome(value))
	if err == nil {
		return file, nil
	}
	looksLikePath := strings.IndexAny(value, "/.~") == 0 || strings.HasSuffix(value, ".pub") && !strings.Contains(value, " ")
	if !looksLikePath && !errors.Is(err, fs.ErrPermission) {
		return nil, nil
	}
	// Unwrapping drops the value from the message, in case it was a secret after all.
	return nil, fault.New(fault.Invalid, "cannot open the file given for %s: %v", label, errors.Unwrap(err)).
		Hint("check the path, or give the content itself")
}

// expandHome does for --flag=~/file what a shell does only for --flag ~/file.
func expandHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	return path
}

// runForge is the forge of the run that this process is inside.
type runForge struct{}

func (runForge) Run(_ context.Context, words []string, stdio command.Stdio) (int, error) {
	exit, err := runs.Call(words, stdio.In, stdio.Out, stdio.Err)
	if err != nil {
		return 0, fault.New(fault.Conflict, "lost the forge: %v", err).Hint("call it from fewer processes at once, and try again")
	}
	return exit, nil
}
