package main

import (
	"os"

	"github.com/bailey-forge/bailey/forge"
	"github.com/spf13/cobra"
)

func rotateKeyCommand() *cobra.Command {
	var data string
	cmd := &cobra.Command{
		Use: "rotate-key [--data DIR]", Short: "Give a stopped forge a new key, signed over by the old one", Args: cobra.NoArgs,
		Long: "Give a stopped forge a new key. The old key signs each ledger over to it, so they still verify.\n" +
			"It is also the SSH host key: users must accept it anew, and peers pin it with `peer add --replace`.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			key, err := forge.RotateKey(cmd.Context(), data)
			if err != nil {
				return err
			}
			return show(cmd, struct {
				Key string `json:"key"`
			}{key}, key)
		},
	}
	cmd.Flags().StringVar(&data, "data", os.Getenv("BAILEY_DATA"), "the forge's data `DIR`")
	return cmd
}
