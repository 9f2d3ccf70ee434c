package forge

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/bailey-forge/bailey/forge/internal/client"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/ops"
)

// Topic is a line of help for a command that needs no forge.
type Topic = command.Topic

// Client runs one of a forge's commands from this machine, and returns its exit status.
// Its help also lists the local commands.
func Client(ctx context.Context, local []Topic, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	return client.Main(ctx, client.Config{
		Table: ops.NewTable(), Commands: local, LocalIdentity: defaultIdentity(),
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
