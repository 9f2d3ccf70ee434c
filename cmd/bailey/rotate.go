package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/bailey-forge/bailey/forge/upkeep"
)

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
