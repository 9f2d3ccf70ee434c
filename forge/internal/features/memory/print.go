package memory

import (
	"fmt"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/view"
)

func printEpisodeIDs(w *command.Printer, ids []api.EpisodeID) {
	for _, e := range ids {
		w.Line("%s", e.ID)
	}
}

func printForgotten(w *command.Printer, ids []api.EpisodeID) {
	if len(ids) == 0 {
		w.Line("There was nothing to forget.")
	}
	for _, e := range ids {
		w.Line("Forgot %s.", e.ID)
	}
}

func printEpisodes(w *command.Printer, episodes []api.Episode) {
	if len(episodes) == 0 {
		w.Line("No episodes.")
	}
	for i, e := range episodes {
		if i > 0 {
			w.Line("")
		}
		printEpisode(w, e)
	}
}

// printEpisode sets the text behind a bar, so that none of it can pass for a label.
func printEpisode(w *command.Printer, e api.Episode) {
	source := e.Author
	if e.Place != "" {
		source += " in " + e.Place
	}
	w.Line("%s  %s, %s  by %s, %s", e.ID, e.Trust, e.Status, source, view.Time(e.Time))
	w.Block("  | " + strings.ReplaceAll(e.Text, "\n", "\n  | "))
	for _, c := range e.Citations {
		if c.From > 0 {
			c.Path += fmt.Sprint(":", c.From)
		}
		if c.To > c.From {
			c.Path += fmt.Sprint("-", c.To)
		}
		w.Line("  cites %s (%s)", c.Path, c.Status)
	}
	if e.Reason != "" && e.Kind != "discard" {
		w.Line("  discarded by %s: %s", e.DecidedBy, e.Reason)
	}
	if e.SupersededBy != "" {
		w.Line("  superseded by %s", e.SupersededBy)
	}
}

func printLikelyFiles(w *command.Printer, files []api.LikelyFile) {
	for _, f := range files {
		w.Line("%s", f.Path)
	}
}

func printWhy(w *command.Printer, y api.Why) {
	w.Fields("commit", y.Commit, "subject", y.Subject, "time", view.Time(y.Time), "squashed from", y.Original, "author", y.Author, "actor", y.Actor,
		"place", y.Place, "run", y.Run, "step", y.Step, "transcript", y.Transcript, "promoted by", y.PromotedBy)
	for _, e := range y.Episodes {
		w.Line("")
		printEpisode(w, e)
	}
}

func printGraph(w *command.Printer, g api.Graph) {
	view.Table("DEPTH NODE LABEL", func(n api.Node) []string { return []string{fmt.Sprint(n.Depth), n.ID, n.Label} })(w, g.Nodes)
	w.Line("")
	view.Table("FROM EDGE TO", func(e api.Edge) []string { return []string{e.From, e.Type, e.To} })(w, g.Edges)
	if g.Truncated {
		w.Line("\nThere is more: raise --limit, or walk from another node.")
	}
}

func printHits(w *command.Printer, hits []api.Hit) {
	if len(hits) == 0 {
		w.Line("Nothing has those words. `code grep` also finds a part of a word, or any exact text.")
		return
	}
	view.Table("KIND WHERE TEXT", func(h api.Hit) []string {
		where := view.Short(h.ID)
		switch h.Kind {
		case "code":
			where = fmt.Sprintf("%s:%d", h.Path, h.Line)
		case "episode":
			where += " (" + h.Trust + ", " + h.Status + ")"
		case "place", "comment":
			where = h.Title
		}
		return []string{h.Kind, where, strings.ReplaceAll(h.Text, "\t", " ")}
	})(w, hits)
}

func printIndexStatus(w *command.Printer, s api.IndexStatus) {
	if s.Behind == 0 {
		w.Line("The index is up to date, at ledger entry %d.", s.Indexed)
		return
	}
	w.Fields("behind", s.Behind, "indexed", s.Indexed, "stage", s.Stage, "progress", fmt.Sprintf("%d of %d known so far", s.Done, s.Total), "error", s.Error)
}
