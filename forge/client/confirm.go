package client

import (
	"bytes"
	"context"
	"encoding/json"
	"io"

	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/internal/fault"
)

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
