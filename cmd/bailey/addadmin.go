package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/bailey-forge/bailey/forge/upkeep"
	"github.com/bailey-forge/bailey/internal/fault"
)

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
