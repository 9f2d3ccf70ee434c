// Bailey is a git forge for teams whose code is mostly written by agents.
//
// `bailey serve` runs one. A few other commands work offline, and the rest are sent to a forge.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bailey-forge/bailey/forge/client"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/runs/triggers"
)

// errShown ends the program with status 1 when the command has already said why.
var errShown = errors.New("failed")

func main() { os.Exit(run(context.Background(), os.Args[1:])) }

func run(ctx context.Context, args []string) int {
	root := &cobra.Command{Use: "bailey", SilenceUsage: true, SilenceErrors: true, CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true}}
	root.PersistentFlags().Bool("json", false, "print JSON")
	root.AddCommand(serveCommand(), workerCommand(), backupCommand(), restoreCommand(), doctorCommand(), addAdminCommand(), rotateKeyCommand(), verifyCommand(), initCommand(),
		checkCommand("policy", "policy", policy.Path, checkPolicy), checkCommand("triggers", "trigger file", triggers.Path, triggers.File.Check),
		evalCommand(), completionCommand(), manualCommand(), versionCommand())
	if found, _, _ := root.Find(slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == "help" })); found == root {
		return client.Run(ctx, topics(root), args, os.Stdin, os.Stdout, os.Stderr)
	}
	started := false
	root.PersistentPreRun = func(*cobra.Command, []string) { started = true }
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !started {
		cause, _, _ := strings.Cut(err.Error(), "-----") // a pasted private key starts like a flag
		err = fault.New(fault.Usage, "%s", cause).Hint("see `%s --help`", cmd.CommandPath())
	}
	return report(err)
}

func report(err error) int {
	if err == nil {
		return 0
	}
	if !errors.Is(err, errShown) {
		fmt.Fprintf(os.Stderr, "bailey: %s\n", text.Block(err.Error()))
	}
	if fault.KindOf(err) == fault.Usage {
		return 2
	}
	return 1
}

func topics(parent *cobra.Command) (all []client.Topic) {
	for _, page := range localPages(parent) {
		all = append(all, page.Topic)
	}
	return all
}
