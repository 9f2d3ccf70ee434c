package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/memory"
)

func evalCommand() *cobra.Command {
	var t memory.EvalOptions
	cmd := &cobra.Command{
		Use: "eval GIT_DIR --cut REV", Short: "Measure `memory files` and `memory brief` on any git history, offline", Args: cobra.ExactArgs(1),
		Long: "Measure `memory files` and `memory brief` on any git history, offline.\n\n" +
			"It indexes the history up to the cut, and asks with the message of each later commit that is no merge,\n" +
			"is by no bot, and changes 1 to 10 of the indexed files. Recall is the mean share of those files found.\n" +
			"For briefs it makes episodes of earlier commits. One helps if it cites a file that the later commit changes.",
		RunE: func(cmd *cobra.Command, args []string) error {
			if t.Cut == "" || t.Commits < 1 || t.At < 1 {
				return fault.New(fault.Usage, "--cut is missing, or a number is below 1").Hint("try `bailey eval . --cut HEAD~300`")
			}
			t.GitDir = args[0]
			e, err := memory.Evaluate(cmd.Context(), t)
			if err != nil {
				return err
			}
			b := e.Briefs
			return show(cmd, e, fmt.Sprintf("recall@%d over %d commits after %s\nmemory files  %.3f\ntext search   %.3f\n\n"+
				"briefs from %d episodes\nepisodes in a brief        %.1f\nshare of them that help    %.3f\nbriefs in which one helps  %.3f\nforeign tasks given any    %d of %d",
				e.At, e.Commits, e.Cut.Short(), e.Recall, e.Text, b.Episodes, b.Length, b.Helpful, b.Helped, b.ForeignBriefed, b.Foreign))
		},
	}
	cmd.Flags().StringVar(&t.Cut, "cut", "", "index the history up to this `REV`")
	cmd.Flags().StringVar(&t.Until, "until", "HEAD", "ask with commits that lead to this `REV`")
	cmd.Flags().IntVar(&t.Commits, "commits", 200, "ask with at most `N` commits")
	cmd.Flags().IntVar(&t.At, "at", 10, "take the first `N` files of each answer")
	cmd.Flags().BoolVar(&t.Subjects, "subjects", false, "ask with the first line of each message only")
	return cmd
}
