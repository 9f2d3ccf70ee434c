package client

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/datadir"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/features"
	"github.com/bailey-forge/bailey/forge/internal/mcpd"
	"github.com/bailey-forge/bailey/forge/keyfile"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/runs"
)

// Topic is a line of help for a command that needs no forge.
type Topic = command.Topic

// Run sends one of a forge's commands from this machine, and returns its exit status.
// Its help also lists the local commands.
func Run(ctx context.Context, local []Topic, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	if exit, asked := runs.Drive(args, stdout, memoryBrief); asked {
		return exit
	}
	for _, verb := range runs.Verbs() {
		if len(args) > 0 && args[0] == verb.Name { // inside a run, these never get this far
			return outsideRun(verb, args, stdout, stderr)
		}
		local = append(slices.Clip(local), topicOf(verb))
	}
	if words := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == "--json" }); len(words) >= 2 && words[0]+" "+words[1] == runs.ArtifactVerb.Name {
		flags := slices.Repeat([]string{"--json"}, len(args)-len(words))
		if err := runs.AddArtifact(ctx, append(flags, words[2:]...), stdout, stderr); err != nil {
			return command.Report(stderr, err)
		}
		return 0
	}
	local = append(slices.Clip(local), topicOf(runs.ArtifactVerb))
	var forge transport
	if runs.Inside() {
		forge = runForge{}
	}
	exit, err := run(ctx, options{
		Table: features.Table(), Commands: append(local, mcpd.Topic), Forge: forge,
		LocalIdentity:   keyfile.DefaultIdentity(),
		LocalKnownHosts: filepath.Join(cmp.Or(os.Getenv("BAILEY_DATA"), datadir.Default()), datadir.KnownHostsFile),
	}, args, command.Stdio{In: stdin, Out: stdout, Err: stderr})
	if err != nil {
		return command.Report(stderr, err)
	}
	return exit
}

func topicOf(verb runs.Verb) Topic {
	return Topic{Name: verb.Name, Args: verb.Args, Summary: verb.Summary}
}

func outsideRun(verb runs.Verb, args []string, stdout, stderr io.Writer) (exit int) {
	if len(args) > 1 && (args[1] == "--help" || args[1] == "-h") {
		fmt.Fprint(stdout, verb.Help())
		return 0
	}
	return command.Report(stderr, fault.New(fault.Invalid, "`bailey %s` works only inside a run, and not in a check or the set-up hook", verb.Name).
		Hint("start one with `bailey run start REPO PLACE -- COMMAND`"))
}

// Page is what a manual, or a shell, needs to know of one command.
type Page = command.Page

// Parameter is an argument or a flag on a [Page].
type Parameter = command.Parameter

// Manual describes each command that [Run] takes.
func Manual() (pages []Page) {
	for _, op := range features.Table().Ops() {
		pages = append(pages, op.Page())
	}
	for _, verb := range append(runs.Verbs(), runs.ArtifactVerb) {
		pages = append(pages, Page{Topic: topicOf(verb)})
	}
	return append(pages, Page{Topic: mcpd.Topic})
}

// memoryBrief is how a harness's driver, which is below the operations, asks what memory knows about a task.
func memoryBrief(repo, task string, call func(words []string, out any) error) (string, error) {
	var brief api.Brief
	err := call(append(strings.Fields(api.MemoryBriefOp.Name), "--json", "--", repo, task), &brief)
	if err != nil || len(brief.Episodes)+len(brief.Files) == 0 {
		return "", err
	}
	return brief.Text, nil
}
