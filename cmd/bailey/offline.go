package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/crypto/ssh"

	"github.com/bailey-forge/bailey/forge/keyfile"
	"github.com/bailey-forge/bailey/forge/starter"
	"github.com/bailey-forge/bailey/internal/argfile"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/refs"
)

// version is set when a release is linked.
var version string

func wantsJSON(cmd *cobra.Command) bool {
	wanted, _ := cmd.Flags().GetBool("json")
	return wanted
}

func show(cmd *cobra.Command, value any, plain string) error {
	if wantsJSON(cmd) {
		return json.NewEncoder(os.Stdout).Encode(value)
	}
	_, err := fmt.Println(text.Block(plain))
	return err
}

func verifyCommand() *cobra.Command {
	var keyFiles []string
	cmd := &cobra.Command{
		Use: "verify GIT_DIR --forge-key FILE", Short: "Check a clone against its signed ledger, offline", Args: cobra.ExactArgs(1),
		Long: "Check a clone against its signed ledger, offline. First, in the clone:\n\n" +
			"  git fetch origin '+refs/bailey/*:refs/bailey/*'\n  bailey forge key > forge.pub",
		RunE: func(cmd *cobra.Command, args []string) error {
			var trusted []ssh.PublicKey
			for _, file := range keyFiles {
				keys, err := keyfile.ReadAllPublic(file, "--forge-key")
				if err != nil {
					return err
				}
				trusted = append(trusted, keys...)
			}
			if len(trusted) == 0 {
				return fault.New(fault.Usage, "--forge-key is missing").Hint("save the output of `bailey forge key` in a file, and give that")
			}
			v, err := refs.Verify(cmd.Context(), args[0], trusted...)
			if err != nil {
				return err
			}
			said := fmt.Sprintf("Verified %s (%s): %d ledger entries, and the refs agree with them.", v.Name, v.ID.Short(), v.Entries)
			if len(v.Pending) > 0 {
				said += "\nThese hold a follower's pending work, which the ledger does not cover:\n  " + strings.Join(v.Pending, "\n  ")
			}
			return show(cmd, v, said)
		},
	}
	cmd.Flags().StringArrayVar(&keyFiles, "forge-key", nil, "the `FILE` with the forge's public key; give it again to trust a forge that adopted the repository")
	return cmd
}

func checkPolicy(saved []byte) policy.Mistakes {
	_, err := policy.Parse(saved)
	mistakes, _ := errors.AsType[policy.Mistakes](err)
	return mistakes
}

// checkCommand is `bailey NAME check FILE`. noun is what messages call such a file.
func checkCommand(name, noun, usualPath string, check func([]byte) policy.Mistakes) *cobra.Command {
	type mistake struct {
		Line    int    `json:"line"`
		Message string `json:"message"`
	}
	type verdict struct {
		Valid    bool      `json:"valid"`
		Mistakes []mistake `json:"mistakes"`
	}
	parent := &cobra.Command{Use: name, Short: "Work with a " + noun, Args: cobra.NoArgs, RunE: func(*cobra.Command, []string) error {
		return fault.New(fault.Usage, "%s needs a command", name).Hint("try `bailey %s check FILE`", name)
	}}
	parent.AddCommand(&cobra.Command{
		Use: "check FILE", Short: "Validate a " + noun + ", offline", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			saved, err := argfile.Read(args[0], policy.MaxSize)
			if err != nil {
				return fault.New(fault.NotFound, "%v", err).Hint("give the path of a %s, usually %s", noun, usualPath)
			}
			mistakes := check(saved)
			out := verdict{Valid: len(mistakes) == 0, Mistakes: []mistake{}}
			for _, m := range mistakes {
				out.Mistakes = append(out.Mistakes, mistake(m))
				fmt.Fprintf(os.Stderr, "%s:%d: %s\n", text.Line(args[0]), m.Line, m.Message)
			}
			if out.Valid {
				return show(cmd, out, args[0]+" is a valid "+noun+".")
			}
			if err := show(cmd, out, fmt.Sprintf("%s is not a valid %s. The first mistake is on line %d.", args[0], noun, mistakes[0].Line)); err != nil {
				return err
			}
			return errShown
		},
	})
	return parent
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Name this build", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			build, _ := debug.ReadBuildInfo()
			out := struct {
				Version string `json:"version"`
				Go      string `json:"go"`
			}{ownVersion(), build.GoVersion}
			return show(cmd, out, fmt.Sprintf("bailey %s, built with %s", out.Version, out.Go))
		},
	}
}

func initCommand() *cobra.Command {
	var attach bool
	command := &cobra.Command{
		Use: "init [DIR]", Short: "Give a clone a starter policy, set-up hook, skill and AGENTS.md section", Args: cobra.MaximumNArgs(1),
		Long: "Give a clone a starter policy, set-up hook, skill and AGENTS.md section. Nothing is overwritten. " +
			"A Go, Node, Python or Rust project gets a hook that installs its dependencies, and a check that runs its tests.",
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := append(args, ".")[0]
			offer := "To attach the sessions of this clone's agents at each push, for every reader to see, add --attach-transcripts."
			var hooks []starter.Outcome
			if attach { // first, so that nothing is written if it is refused
				hook, err := starter.WriteAttachHook(cmd.Context(), dir)
				if err != nil {
					return err
				}
				hooks, offer = append(hooks, hook), "Each push by Claude Code, Codex or pi from this clone now attaches its session, for every reader to see."
			}
			files, notes, err := starter.Write(cmd.Context(), dir)
			if err != nil {
				return err
			}
			files = append(files, hooks...)
			var plain strings.Builder
			for _, f := range files {
				fmt.Fprintf(&plain, "%-9s %s\n", f.Action, f.Path)
			}
			return show(cmd, files, plain.String()+"\n"+strings.Join(append(notes, "They count once they are committed and on the trunk.", offer), "\n"))
		},
	}
	command.Flags().BoolVar(&attach, "attach-transcripts", false, "add a git hook to this clone that attaches an agent's session to each Place that it pushes")
	return command
}
