package api

import "github.com/bailey-forge/bailey/forge/internal/access"

// RunShellOp is the operation `run shell`.
var RunShellOp = Op[RunShell, ShellResult]{Name: "run shell", Needs: access.Write, Waits: true,
	Summary: "Open a terminal, or run one command, in a run's sandbox",
	Details: "For a run that sleeps or has ended, it opens a copy of its files, from which nothing is kept. With plain ssh, add -t for a terminal. " +
		"With --json, and over HTTP or MCP, it needs a command, which gets no input."}

// RunShell is the input of `run shell`.
type RunShell struct {
	InRun
	Command []string `json:"command" rest:"COMMAND" help:"the program and its arguments, if not a shell"`
}

// ShellResult is how a shell or its command ended.
type ShellResult struct {
	ExitCode int    `json:"exit_code"`
	Copy     bool   `json:"copy"` // it had a copy of the run's files, and not the run's own sandbox
	Stdout   string `json:"stdout"`
	Stderr   string `json:"stderr"`
}

// ExitStatus is the command's.
func (r ShellResult) ExitStatus() int { return r.ExitCode }
