package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/bailey-forge/bailey/forge/backup"
	"github.com/bailey-forge/bailey/forge/datadir"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/owner"
)

const holdsKeys = "The backup holds the forge's private keys and its users' secrets, unencrypted. Guard it as you guard the forge."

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
	former := cmd.Flags().String("revocations-from", "", "the forge's former data directory, `DIR`, if it is not beside the new one")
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
		summary, err := backup.Restore(ctx, data, file, *former, *without...)
		if err != nil {
			return err
		}
		undone := "What was done later is undone: disable, revoke, make private and purge again whatever you had since."
		if from := summary.RevocationsFrom; len(from) > 0 {
			undone = "The revocations in " + strings.Join(from, " and ") + " are kept. All else that was done later is undone: purge again whatever you had since."
		}
		return show(cmd, summary, fmt.Sprintf("Restored and verified %s, as of %s.\n%s\n"+
			"Stop the old forge if it still runs, then, as the user %s: bailey serve --data %s",
			describeBackup(summary), summary.Taken.Format(time.RFC3339), undone, me, shellquote.Join(data)))
	})
}
