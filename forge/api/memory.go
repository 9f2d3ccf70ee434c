package api

import (
	"time"

	"github.com/bailey-forge/bailey/forge/internal/access"
)

// The operations on memory and search.
var (
	MemoryAddOp = Op[MemoryAdd, EpisodeID]{Name: "memory add", Needs: access.Write,
		Summary: "Remember something, and print the episode's ID",
		Details: "In a Place, an episode is proposed until a human promotes the Place. Outside one, it is proposed until a\n" +
			"maintainer accepts it, unless a maintainer wrote it. A run writes in its own Place."}
	MemoryImportOp = Op[MemoryImport, []EpisodeID]{Name: "memory import", Needs: access.Write,
		Summary: "Remember JSON Lines from standard input, all or none",
		Details: `Each line is an object such as {"text": "The cache is per user.", "thread": "design"}.`}
	MemoryRecallOp = Op[MemoryRecall, []Episode]{Name: "memory recall", Needs: access.Read, Ranking: true,
		Summary: "List the episodes that answer a question"}
	MemoryListOp = Op[MemoryList, []Episode]{Name: "memory list", Needs: access.Read,
		Summary: "List episodes, newest first"}
	MemoryShowOp = Op[OfEpisode, Episode]{Name: "memory show", Needs: access.Read,
		Summary: "Show an episode"}
	MemoryAcceptOp = Op[OfEpisode, Episode]{Name: "memory accept", Needs: access.Maintain,
		Summary: "Trust an episode"}
	MemoryForgetOp = Op[MemoryForget, []EpisodeID]{Name: "memory forget", Needs: access.Write,
		Summary: "Take an episode, or all of a run's, out of every answer",
		Details: "A maintainer may forget any. Others may forget their own and their agents', until those are promoted.\nThe text stays in git."}
	MemoryFilesOp = Op[MemoryFiles, []LikelyFile]{Name: "memory files", Needs: access.Read, Ranking: true,
		Summary: "List the files that a task probably concerns"}
	MemoryBriefOp = Op[MemoryBrief, Brief]{Name: "memory brief", Needs: access.Read,
		Summary: "Print the episodes and files for a task, to put in a prompt"}
	MemoryWhyOp = Op[MemoryWhy, Why]{Name: "memory why", Needs: access.Read,
		Summary: "Trace a line to its commit, run, Place and episodes"}
	MemoryRelatedOp = Op[MemoryRelated, Graph]{Name: "memory related", Needs: access.Read,
		Summary: "Walk the graph from a file, commit, Place, run, actor or episode"}
	SearchOp = Op[Search, []Hit]{Name: "search", Needs: access.Read,
		Summary: "Search code, commits, Places, tasks, comments and episodes",
		Details: "A hit holds every word or, if nothing does, any. \"Quoted words\" must stand together.\n" +
			"kind: takes code, commit, place, task, comment or episode; path: a part of a path, or a pattern; author: a name."}
	IndexStatusOp = Op[InRepo, IndexStatus]{Name: "index status", Needs: access.Read,
		Summary: "Show how far the index has followed the ledger"}
	IndexRebuildOp = Op[InRepo, IndexStatus]{Name: "index rebuild", Needs: access.Maintain,
		Summary: "Build the index again from git"}
)

// Episode is one signed piece of memory.
type Episode struct {
	ID     string    `json:"id"`
	Kind   string    `json:"kind"` // note, review, or what the forge wrote it about: run, promotion or discard
	Text   string    `json:"text"`
	Author string    `json:"author"`
	Time   time.Time `json:"time"`
	Status string    `json:"status"` // current, stale, superseded or reverted
	Trust  string    `json:"trust"`  // proposed, promoted or discarded

	Citations    []Citation `json:"citations"`
	DecidedBy    string     `json:"decided_by,omitempty"` // who promoted, accepted or discarded it
	Reason       string     `json:"reason,omitempty"`     // why its Place was discarded
	Place        string     `json:"place,omitempty"`
	PlaceID      string     `json:"place_id,omitempty"`
	Run          string     `json:"run,omitempty"`
	Thread       string     `json:"thread,omitempty"`
	Supersedes   string     `json:"supersedes,omitempty"`
	SupersededBy string     `json:"superseded_by,omitempty"`
	Commit       string     `json:"commit"`          // the signed commit that holds it
	Score        float64    `json:"score,omitempty"` // in the output of a query
}

// Citation is where an episode's cited text is now or, if it is stale, where it was.
type Citation struct {
	Path   string `json:"path"`
	From   int    `json:"from,omitempty"` // both are 0 for a whole file
	To     int    `json:"to,omitempty"`
	Status string `json:"status"`         // current or stale
	Cited  string `json:"cited"`          // PATH or PATH:FROM-TO, when it was written
	Text   string `json:"text,omitempty"` // the cited lines, as they were
}

// EpisodeID names an episode that was written or forgotten.
type EpisodeID struct {
	ID string `json:"id"`
}

// MemoryAdd is the input of `memory add`.
type MemoryAdd struct {
	InRepo
	Text       string   `json:"text" arg:"TEXT" words:"true" help:"what to remember"`
	Cite       []string `json:"cite" flag:"cite" value:"PATH[:FROM-TO]" help:"the file or lines that it is about"`
	Place      string   `json:"place" flag:"place" value:"PLACE" help:"write it in this Place, to be reviewed with it"`
	Thread     string   `json:"thread" flag:"thread" value:"NAME" help:"the conversation that it belongs to"`
	Supersedes string   `json:"supersedes" flag:"supersedes" value:"ID" help:"the episode that it replaces"`
}

// MemoryImport is the input of `memory import`.
type MemoryImport struct {
	InRepo
	Lines string `json:"lines" stdin:"true" help:"JSON Lines, each with a text and maybe a thread"`
	Place string `json:"place" flag:"place" value:"PLACE" help:"write them in this Place, to be reviewed with it"`
}

// MemoryRecall is the input of `memory recall`.
type MemoryRecall struct {
	InRepo
	Query string `json:"query" arg:"QUERY" words:"true" help:"a question, or some words"`
	Limit int    `json:"limit" flag:"limit" value:"N" default:"10" help:"list at most this many"`
	Place string `json:"place" flag:"place" value:"PLACE" help:"look for cited text in this Place, not on the trunk"`
}

// MemoryList is the input of `memory list`, which lists newest first.
type MemoryList struct {
	InRepo
	Place  string `json:"place" flag:"place" value:"PLACE" help:"only those written in this Place, by name or ID"`
	Path   string `json:"path" flag:"path" value:"PATH" help:"only those that cite this file, under any name that it has had"`
	Trust  string `json:"trust" flag:"trust" value:"TRUST" enum:"proposed,promoted,discarded" help:"only those with this trust"`
	Kind   string `json:"kind" flag:"kind" value:"KIND" enum:"note,run,promotion,discard,review" help:"only notes, or one kind that the forge writes"`
	Run    string `json:"run" flag:"run" value:"ID" help:"only those of this run"`
	Thread string `json:"thread" flag:"thread" value:"NAME" help:"only those of this thread"`
	Page
}

// OfEpisode is the input of `memory show` and `memory accept`.
type OfEpisode struct {
	InRepo
	ID string `json:"id" arg:"ID" help:"the episode"`
}

// MemoryForget is the input of `memory forget`.
type MemoryForget struct {
	InRepo
	ID  string `json:"id" arg:"ID" optional:"true" help:"the episode"`
	Run string `json:"run" flag:"run" value:"ID" help:"forget all that this run wrote"`
}

// MemoryFiles is the input of `memory files`.
type MemoryFiles struct {
	InRepo
	Query string `json:"query" arg:"QUERY" words:"true" help:"the task, in words"`
	Limit int    `json:"limit" flag:"limit" value:"N" default:"10" help:"list at most this many"`
}

// LikelyFile is a file that a task probably concerns.
type LikelyFile struct {
	Path    string   `json:"path"`
	Score   float64  `json:"score"`
	Commits []string `json:"commits"` // the best of the like-worded commits that changed it
}

// MemoryWhy is the input of `memory why`.
type MemoryWhy struct {
	InRepo
	Line string `json:"line" arg:"PATH:LINE" help:"a line of a file"`
	Rev  string `json:"rev" flag:"rev" value:"REV" help:"in this branch, tag or commit, not on the trunk"`
}

// Why is where a line came from. What does not apply is empty.
type Why struct {
	Commit     string    `json:"commit"`
	Subject    string    `json:"subject"`
	Time       time.Time `json:"time"`
	Original   string    `json:"original,omitempty"` // the Place's own commit, if Commit is a squash
	Author     string    `json:"author"`             // as the commit says
	Actor      string    `json:"actor"`              // who pushed it
	Place      string    `json:"place"`
	PlaceID    string    `json:"place_id"`
	Run        string    `json:"run"`
	Step       string    `json:"step"`
	Transcript string    `json:"transcript"` // the ID of the attached conversation, for `transcript show`
	PromotedBy string    `json:"promoted_by"`
	Episodes   []Episode `json:"episodes"`
}

// MemoryRelated is the input of `memory related`.
type MemoryRelated struct {
	InRepo
	Node  string `json:"node" arg:"NODE" help:"KIND:NAME, such as file:main.go, or a bare ID, path or name"`
	Depth int    `json:"depth" flag:"depth" value:"N" default:"1" help:"follow up to this many edges"`
	Limit int    `json:"limit" flag:"limit" value:"N" default:"100" help:"list at most this many nodes"`
}

// Graph is the neighbourhood of its first node.
type Graph struct {
	Nodes     []Node `json:"nodes"`
	Edges     []Edge `json:"edges"`
	Truncated bool   `json:"truncated"`
}

// Node is a commit, file, place, run, step, actor or episode.
type Node struct {
	ID    string `json:"id"` // KIND:NAME, which `memory related` takes
	Kind  string `json:"kind"`
	Name  string `json:"name"` // a hash, path, ID or actor's name; RUN/STEP for a step
	Label string `json:"label"`
	Depth int    `json:"depth"`
}

// Edge joins two nodes by their IDs, and reads as a sentence: from, type, to.
type Edge struct {
	From string `json:"from"`
	Type string `json:"type"`
	To   string `json:"to"`
}

// MemoryBrief is the input of `memory brief`.
type MemoryBrief struct {
	InRepo
	Task   string `json:"task" arg:"TASK" words:"true" help:"the task, in words"`
	Budget int    `json:"budget" flag:"budget" value:"TOKENS" default:"2000" help:"the most that the text may take"`
	Place  string `json:"place" flag:"place" value:"PLACE" help:"look for cited text in this Place, not on the trunk"`
}

// Brief is what matters for a task, as text for a prompt, and what that text holds.
type Brief struct {
	Text     string       `json:"text"`
	Tokens   int          `json:"tokens"`
	Episodes []Episode    `json:"episodes"`
	Files    []LikelyFile `json:"files"`
}

// Search is the input of `search`.
type Search struct {
	InRepo
	Query string `json:"query" arg:"QUERY" words:"true" help:"words, \"phrases\", and kind:, path: or author: filters"`
	Limit int    `json:"limit" flag:"limit" value:"N" default:"20" help:"list at most this many"`
}

// Hit is one result of a search.
type Hit struct {
	Kind   string `json:"kind"`         // code, commit, place, comment, task or episode
	ID     string `json:"id"`           // for code, its blob; for a comment, its Place or task
	On     string `json:"on,omitempty"` // for a comment, which of the two: place or task
	Path   string `json:"path"`
	Line   int    `json:"line"`
	Text   string `json:"text"`            // the line or passage that matches best
	Title  string `json:"title,omitempty"` // a commit's subject, a Place's name or a task's title
	Author string `json:"author,omitempty"`
	Trust  string `json:"trust,omitempty"`  // of an episode
	Status string `json:"status,omitempty"` // likewise
	Marks  []Span `json:"marks"`            // the words of Text that match
}

// Span is a range of bytes.
type Span struct {
	Start int `json:"start"`
	End   int `json:"end"`
}

// IndexStatus says how far a repository's index has followed its ledger.
type IndexStatus struct {
	Behind  int    `json:"behind"` // ledger entries not yet indexed
	Indexed int    `json:"indexed"`
	Stage   string `json:"stage,omitempty"` // what is being indexed at this moment, and how much of it is done
	Done    int    `json:"done,omitempty"`
	Total   int    `json:"total,omitempty"`
	Error   string `json:"error,omitempty"` // why the last attempt failed
}
