package client

import (
	"os"
	"slices"

	"github.com/creack/pty"

	"github.com/bailey-forge/bailey/forge/internal/command"
)

// forShell has ssh ask for a terminal if the user is at one, and passes on any status of the command's.
func (f sshForge) forShell(stdio command.Stdio) sshForge {
	terminal := "-T"
	if isTerminal(stdio.In) && isTerminal(stdio.Out) {
		terminal = "-t"
	}
	// At its usual level, ssh would say at the end of each session that it has closed the connection.
	f.options, f.anyStatus = append(slices.Clip(f.options), terminal, "-o", "LogLevel=ERROR"), true
	return f
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	if !ok {
		return false
	}
	_, err := pty.GetsizeFull(file)
	return err == nil
}
