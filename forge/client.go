package forge

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/bailey-forge/bailey/forge/internal/client"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/runs"
)

// Topic is a line of help for a command that needs no forge.
type Topic = command.Topic

// Client runs one of a forge's commands from this machine, and returns its exit status.
// Its help also lists the local commands.
func Client(ctx context.Context, local []Topic, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	for _, verb := range runs.Verbs() {
		local = append(slices.Clip(local), Topic{Name: verb.Name, Args: verb.Args, Summary: verb.Summary})
	}
	var forge client.Forge
	if runs.Inside() {
		forge = client.RunForge{}
	}
	return client.Main(ctx, client.Config{
		Table: ops.NewTable(), Commands: append(local, mcpTopic), Forge: forge, LocalIdentity: defaultIdentity(),
		LocalKnownHosts: filepath.Join(cmp.Or(os.Getenv("BAILEY_DATA"), defaultDataDir()), knownHostsFile),
	}, args, command.Stdio{In: stdin, Out: stdout, Err: stderr})
}

// Operations names every operation of the command table.
func Operations() (names []string) {
	for _, op := range ops.NewTable().Ops() {
		names = append(names, op.Name)
	}
	return names
}
