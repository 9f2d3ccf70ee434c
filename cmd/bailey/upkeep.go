package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/bailey-forge/bailey/forge/backup"
	"github.com/bailey-forge/bailey/forge/datadir"
	"github.com/bailey-forge/bailey/forge/doctor"
	"github.com/bailey-forge/bailey/forge/upkeep"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/notice"
	"github.com/bailey-forge/bailey/internal/owner"
	"github.com/bailey-forge/bailey/internal/text"
)

const holdsKeys = "The backup holds the forge's private keys and its users' secrets, unencrypted. Guard it as you guard the forge."

// onHost completes a command that works on a data directory. A signal lets it clean up.
func onHost(cmd *cobra.Command, run func(ctx context.Context, data string, args []string) error) *cobra.Command {
	data := cmd.Flags().String("data", "", "the forge's data directory, `DIR` (default: $BAILEY_DATA, or as for serve)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // so that each write to a closed pipe merely fails
		endings := []os.Signal{os.Interrupt, syscall.SIGTERM}
		if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
			endings = append(endings, syscall.SIGHUP)
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), endings...)
		defer stop()
		context.AfterFunc(ctx, stop) // a second signal ends it at once
		ctx = notice.To(ctx, func(warning error) { fmt.Fprintf(os.Stderr, "bailey: warning: %s\n", text.Block(warning.Error())) })
		return run(ctx, cmp.Or(*data, os.Getenv("BAILEY_DATA")), args)
	}
	return cmd
}

func withoutFlag(cmd *cobra.Command) *[]string {
	return cmd.Flags().StringArray("without", nil, "leave out a damaged repository, `REPO`; give it again for each")
}

func describeBackup(s backup.Summary) string {
	return fmt.Sprintf("%s and the accounts (%s)", english.Plural(s.Repos, "repository", "repositories"), humanize.IBytes(uint64(s.Bytes)))
}

func backupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "backup [--data DIR] FILE", Short: "Copy a forge, running or not, into one file", Args: cobra.ExactArgs(1),
		Long: "Copy a forge, running or not, into one file, or to standard output for -.\n" + holdsKeys,
	}
	without := withoutFlag(cmd)
	return onHost(cmd, func(ctx context.Context, given string, args []string) error {
		data, err := datadir.Path(given)
		if err != nil {
			return err
		}
		if args[0] == "-" {
			if _, err = backup.Stream(ctx, data, os.Stdout, *without...); err == nil {
				fmt.Fprintln(os.Stderr, holdsKeys)
			}
			return err
		}
		summary, err := backup.ToFile(ctx, data, args[0], *without...)
		if err != nil {
			return err
		}
		return show(cmd, summary, fmt.Sprintf("Copied %s to %s.\n%s", describeBackup(summary), args[0], holdsKeys))
	})
}

func restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "restore [--data DIR] FILE", Short: "Make a forge from a backup, in a new or empty folder", Args: cobra.ExactArgs(1),
		Long: "Make a forge from a backup, or from standard input for -, in a new or empty folder. Run it as the server's user.",
	}
	without := withoutFlag(cmd)
	return onHost(cmd, func(ctx context.Context, given string, args []string) error {
		data, err := datadir.Path(given)
		if err != nil {
			return err
		}
		file, me := os.Stdin, owner.Name(os.Geteuid())
		if args[0] != "-" {
			if file, err = os.Open(args[0]); errors.Is(err, fs.ErrPermission) {
				return fault.New(fault.Denied, "%v", err).
					Hint("pipe it in: sudo cat %s | sudo -u %s bailey restore --data %s -", shellquote.Join(args[0]), me, shellquote.Join(data))
			} else if err != nil {
				return fault.New(fault.NotFound, "%v", err).Hint("give a file that `bailey backup` wrote")
			}
			defer file.Close()
		}
		summary, err := backup.Restore(ctx, data, file, *without...)
		if err != nil {
			return err
		}
		return show(cmd, summary, fmt.Sprintf("Restored and verified %s, as of %s.\n"+
			"What was done later is undone: disable, revoke, make private and purge again whatever you had since.\n"+
			"Stop the old forge if it still runs, then, as the user %s: bailey serve --data %s",
			describeBackup(summary), summary.Taken.Format(time.RFC3339), me, shellquote.Join(data)))
	})
}

func doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "doctor [--data DIR] [--set-aside ID]", Short: "Check this machine and a forge's data, and name each fix", Args: cobra.NoArgs,
		Long: "Check git, the sandbox, the disk, permissions and each ledger. The forge may be running. Run it as the server's user.",
	}
	aside := cmd.Flags().StringArray("set-aside", nil, "first take the damaged Place, task, run or push with this `ID` out of use, while the forge is stopped")
	return onHost(cmd, func(ctx context.Context, given string, _ []string) error {
		for _, id := range *aside {
			subject, err := upkeep.SetAside(ctx, given, id)
			if err != nil {
				return err
			}
			fmt.Fprintf(os.Stderr, "Set aside %s.\n", text.Line(subject))
		}
		var checks []doctor.Check
		var failed []string
		err := doctor.Run(ctx, given, func(c doctor.Check) {
			if checks = append(checks, c); c.Failed() {
				failed = append(failed, c.Name)
			}
			if wantsJSON(cmd) {
				return
			}
			fmt.Printf("%-8s %s: %s\n", c.Status, c.Name, text.Line(c.Detail))
			if c.Fix != "" {
				fmt.Printf("%-8s fix: %s\n", "", text.Block(c.Fix))
			}
		})
		if wantsJSON(cmd) { // also the checks that ended before an interruption
			err = errors.Join(err, json.NewEncoder(os.Stdout).Encode(checks))
		}
		if err == nil && failed != nil {
			return fault.New(fault.Invalid, "these checks failed: %s", strings.Join(failed, ", ")).Hint("the report names a fix for each")
		}
		return err
	})
}
