package repos

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
)

// maxNamed is how many things one entry's text names.
const maxNamed = 3

func repoLog(ctx context.Context, c *host.Call, in api.RepoLog) (entries []api.Entry, err error) {
	git, match, skip := c.Repo.Git, strings.ToLower(in.Match), in.Offset
	hasMatch := func(text string) bool { return strings.Contains(strings.ToLower(text), match) }
	for e, err := range git.LedgerAfter(0, git.Snapshot()) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		switch {
		case in.Kind != "" && e.Kind != in.Kind:
		case in.Actor != "" && !strings.EqualFold(e.Actor.Name, in.Actor) && !strings.EqualFold(e.Actor.Owner, in.Actor):
		case match != "" && !slices.ContainsFunc(e.Updates, func(u refs.Update) bool { return hasMatch(u.Ref) }) && !hasMatch(describeEntry(git, e)):
		case skip > 0:
			skip--
		default:
			entries = append(entries, api.Entry{Seq: e.Seq, ID: view.Hash(e.ID), Time: e.Time, Actor: e.Actor.Name, Owner: e.Actor.Owner,
				Key: e.Actor.Key, Run: e.Actor.Run, Kind: e.Kind, Push: e.Push, Updates: e.Updates, Text: describeEntry(git, e)})
		}
		if in.Offset+len(entries) >= ops.Reach(in.Page) {
			break
		}
	}
	return entries, nil
}

// describeEntry says what an entry's actor did, in words that follow their name.
func describeEntry(git *refs.Repo, e refs.Entry) string {
	phrase := cmp.Or(api.EntryPhrases[e.Kind], "made an entry of the kind `"+e.Kind+"`")
	isPush := e.Kind == places.KindPush || e.Kind == places.KindImport
	switch {
	case e.Kind == places.KindRelease && e.Push != "": // a kind that published releases share
		phrase, isPush = "let in a held push to %s", true
	case e.Kind == places.KindPush && !slices.ContainsFunc(e.Updates, func(u refs.Update) bool { return !u.New.IsZero() && !strings.HasPrefix(u.Ref, refs.Hidden) }):
		phrase = "deleted %s"
	}
	if !strings.Contains(phrase, "%s") {
		return phrase
	}
	// A push is about its branches and tags, and any other entry about the records that it adds to.
	about := slices.DeleteFunc(slices.Clone(e.Updates), func(u refs.Update) bool {
		return strings.HasPrefix(u.Ref, refs.Hidden) == isPush || (!isPush && recordNouns[recordKind(u.Ref)] == "")
	})
	var names []string
	for _, u := range about[:min(len(about), maxNamed)] {
		names = append(names, nameOf(git, u))
	}
	if more := len(about) - len(names); more > 0 {
		names = append(names, fmt.Sprint(more, " more"))
	}
	text := strings.Replace(phrase, "%s", cmp.Or(english.WordSeries(names, "and"), "nothing"), 1)
	if moved := slices.IndexFunc(e.Updates, func(u refs.Update) bool { return strings.HasPrefix(u.Ref, refs.Heads) && !u.New.IsZero() }); e.Kind == places.KindPromote && moved >= 0 {
		text += " to " + nameOf(git, e.Updates[moved])
	}
	return text
}

// recordNouns name what the refs in each hidden folder are.
var recordNouns = map[string]string{"places": "Place", "tasks": "task", "runs": "run", "triggers": "trigger", "releases": "release"}

func recordKind(ref string) string {
	kind, _, _ := strings.Cut(strings.TrimPrefix(ref, refs.Hidden), "/")
	return kind
}

// nameOf falls back on the ref's own name if its record is gone, as after a purge.
func nameOf(git *refs.Repo, u refs.Update) string {
	if branch, ok := strings.CutPrefix(u.Ref, refs.Heads); ok {
		return "`" + branch + "`"
	}
	if tag, ok := strings.CutPrefix(u.Ref, "refs/tags/"); ok {
		return "the tag `" + tag + "`"
	}
	kind := recordKind(u.Ref)
	name := strings.TrimPrefix(u.Ref, refs.Hidden+kind+"/")
	switch kind {
	case "places":
		if op, err := places.ReadOperation(git, u.New); err == nil {
			name = op.Place.Name
		}
	case "releases":
		var release struct {
			Tag string `json:"tag"`
		}
		if refs.ReadRecord(git, cmp.Or(u.New, u.Old), 1, &release) == nil {
			name = release.Tag
		}
	}
	return "the " + cmp.Or(recordNouns[kind], "ref") + " `" + name + "`"
}
