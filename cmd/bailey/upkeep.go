package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/bailey-forge/bailey/forge/doctor"
	"github.com/bailey-forge/bailey/forge/upkeep"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/notice"
	"github.com/bailey-forge/bailey/internal/text"
)

// onHost adds --data to a command that works on a data directory. A signal ends its context, so that it can clean up.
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

func doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "doctor [--data DIR] [--nomad URL] [--set-aside ID]", Short: "Check this machine and a forge's data, and name each fix", Args: cobra.NoArgs,
		Long: "Check git, the sandbox, the disk, permissions, each ledger and the cluster. The forge may be running. Run it as the server's user.",
	}
	address := cmd.Flags().String("nomad", "", "check the cluster at `URL` (default: the one that the forge last had)")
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
		err := doctor.Run(ctx, given, *address, func(c doctor.Check) {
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

func addAdminCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "add-admin [--data DIR] NAME --key FILE.pub", Short: "Give a stopped forge a new admin, when no other can sign in", Args: cobra.ExactArgs(1),
		Long: "Give a stopped forge a new admin, who can then replace the keys of the others. Run it as the server's user.",
	}
	key := cmd.Flags().String("key", "", "their public key, `FILE.pub`; - reads standard input")
	return onHost(cmd, func(ctx context.Context, data string, args []string) error {
		if *key == "" {
			return fault.New(fault.Usage, "--key is missing").Hint("give the path of a public key, such as ~/.ssh/id_ed25519.pub")
		}
		admin, err := upkeep.AddAdmin(ctx, data, args[0], *key)
		if err != nil {
			return err
		}
		return show(cmd, admin, "Added the admin "+admin.Name+".")
	})
}

func rotateKeyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "rotate-key [--data DIR]", Short: "Give a stopped forge a new key, signed over by the old one", Args: cobra.NoArgs,
		Long: "Give a stopped forge a new key. The old key signs each ledger over to it, so they still verify.\n" +
			"It is also the SSH host key: users must accept it anew, and peers pin it with `peer add --replace`.\n" +
			"The keys that the forge holds for actors are replaced too, and with them the deploy keys of imports and mirrors.\n" +
			"Run it as the server's user.",
	}
	return onHost(cmd, func(ctx context.Context, data string, _ []string) error {
		key, err := upkeep.RotateKey(ctx, data)
		if err != nil {
			return err
		}
		fmt.Fprintln(os.Stderr, "Take a new backup now: an earlier one would bring back the old keys.")
		fmt.Fprintln(os.Stderr, "Deploy keys have changed too: remove the old ones from other git hosts, and `repo mirrors` shows what to add.")
		return show(cmd, struct {
			Key string `json:"key"`
		}{key}, key)
	})
}
