package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bailey-forge/bailey/forge/starter"
)

func initCommand() *cobra.Command {
	return &cobra.Command{
		Use: "init [DIR]", Short: "Give a clone a starter policy, set-up hook, skill and AGENTS.md section", Args: cobra.MaximumNArgs(1),
		Long: "Give a clone a starter policy, set-up hook, skill and AGENTS.md section. Nothing is overwritten.",
		RunE: func(cmd *cobra.Command, args []string) error {
			files, err := starter.Write(append(args, ".")[0])
			if err != nil {
				return err
			}
			var plain strings.Builder
			for _, f := range files {
				fmt.Fprintf(&plain, "%-9s %s\n", f.Action, f.Path)
			}
			return show(cmd, files, plain.String()+"\nThey count once they are committed and on the trunk.")
		},
	}
}
