package api

import (
	"cmp"

	"github.com/bailey-forge/bailey/forge/internal/access"
)

// The operations on changes, file by file.
var (
	CodeDiffOp = Op[CodeDiff, Diff]{Name: "code diff", Needs: access.Read,
		Summary: "Show what a commit changed, or compare two, file by file",
		Details: diffDetails}
	PushChangesOp = Op[PushChanges, Diff]{Name: "push changes", Needs: access.Maintain,
		Summary: "Show what a held push would change, file by file",
		Details: diffDetails}
	PushRawOp = Op[PushRaw, Raw]{Name: "push raw", Needs: access.Maintain,
		Summary: "Print the exact bytes of a file in a held push"}
	PlaceChangesOp = Op[PlaceChanges, Diff]{Name: "place changes", Needs: access.Read,
		Summary: "Show a Place's change, file by file",
		Details: diffDetails}
	PlaceMarkOp = Op[PlaceMark, Mark]{Name: "place mark", Needs: access.Read,
		Summary: "Note for yourself that you have reviewed a file, until it changes"}
	PlaceSeenOp = Op[PlaceSeen, Seen]{Name: "place seen", Needs: access.Read,
		Summary: "Show or note which revisions of a Place you have looked at"}
)

const diffDetails = "Risky files come first. Generated and long files are only listed: --path shows any one file."

// DiffPart selects a part of a difference, so that one of any size can be read in bounded pieces.
type DiffPart struct {
	Path    string `json:"path" flag:"path" value:"PATH" help:"only this file, even if it is generated or long"`
	Skip    int    `json:"skip" flag:"skip" value:"N" help:"with --path, leave out this many lines of the difference"`
	Text    bool   `json:"text" flag:"text" help:"with --path, show the bytes as they are, even of a binary file"`
	Context int    `json:"context" flag:"context" value:"N" default:"3" help:"unchanged lines around each edit"`
	Limit   int    `json:"limit" flag:"limit" value:"N" default:"100" help:"list at most this many files"`
	Offset  int    `json:"offset" flag:"offset" value:"N" help:"leave out this many files from the start"`
}

// CodeDiff is the input of `code diff`.
type CodeDiff struct {
	OfCommit
	From      string `json:"from" flag:"from" value:"REV" help:"compare with this, not with its first parent"`
	MergeBase bool   `json:"merge_base" flag:"merge-base" help:"with --from, start where the two parted, as A...B does in git"`
	DiffPart
}

// PlaceChanges is the input of `place changes`.
type PlaceChanges struct {
	InPlace
	Since    string `json:"since" flag:"since" value:"REVISION" help:"start from an earlier revision, by number or head"`
	Revision string `json:"revision" flag:"revision" value:"REVISION" help:"end at this revision, not at the latest"`
	DiffPart
}

// PushChanges is the input of `push changes`.
type PushChanges struct {
	InPush
	Ref    string `json:"ref" flag:"ref" value:"REF" help:"which of its refs; the first that is not deleted by default"`
	Commit string `json:"commit" flag:"commit" value:"COMMIT" help:"only this commit of the push, against its first parent"`
	DiffPart
}

// PushRaw is the input of `push raw`.
type PushRaw struct {
	InPush
	Blob string `json:"blob" arg:"BLOB" help:"the file's object ID, as push changes --json shows it"`
}

// Diff is a difference: risky files first, generated ones last.
type Diff struct {
	Head  string     `json:"head"` // the commit that it ends at
	Total int        `json:"total"`
	Files []FileDiff `json:"files"`
	// Reviewed counts the files, of the Total, that the caller has marked.
	Reviewed int `json:"reviewed,omitempty"`
}

// FileDiff is the change to one file.
type FileDiff struct {
	Path    string   `json:"path"`
	OldPath string   `json:"old_path"`
	Status  string   `json:"status"` // added, deleted, renamed or modified
	Old     FileSide `json:"old,omitzero"`
	New     FileSide `json:"new,omitzero"`
	Added   int      `json:"added"`
	Deleted int      `json:"deleted"`
	Risk    string   `json:"risk,omitempty"`
	// Omitted says why it has no hunks: binary, generated, long, budget or too-large. Lines are not counted
	// once reading has passed the budget.
	Omitted string `json:"omitted,omitempty"`
	Hunks   []Hunk `json:"hunks"`
	// Next is the Skip that gives the rest of its hunks, or 0 if there is no more.
	Next int `json:"next,omitempty"`
	// Version changes when a Place's change to the file does. `place mark` takes it.
	Version  string `json:"version,omitempty"`
	Reviewed bool   `json:"reviewed,omitempty"`
}

// Encodings names the encoding of the file's text, or both if it changes.
func (f FileDiff) Encodings() string {
	before, after := cmp.Or(f.Old.Encoding, "utf-8"), cmp.Or(f.New.Encoding, "utf-8")
	if before == after || f.Old.Kind == "" || f.New.Kind == "" {
		return cmp.Or(f.Old.Encoding, after)
	}
	return before + " → " + after
}

// FileSide is a file before or after a change.
type FileSide struct {
	Kind   string `json:"kind"` // file, executable, link or submodule
	Object string `json:"object"`
	Size   int64  `json:"size,omitempty"` // if the file was read
	// Encoding is what its lines were turned into UTF-8 from, if they were.
	Encoding string `json:"encoding,omitempty"`
}

// Hunk is neighbouring edits and the lines around them.
type Hunk struct {
	Heading string     `json:"heading"` // the declaration above it
	Lines   []DiffLine `json:"lines"`
}

// DiffLine is a line and its number on each side. An added line has no Old, and a deleted one no New.
type DiffLine struct {
	Old       int    `json:"old,omitempty"`
	New       int    `json:"new,omitempty"`
	Text      string `json:"text"`
	Cut       int    `json:"cut,omitempty"`        // bytes left off its end
	NoNewline bool   `json:"no_newline,omitempty"` // the file ends without one
}

// PlaceMark is the input of `place mark`.
type PlaceMark struct {
	InPlace
	Path    string `json:"path" arg:"PATH" help:"a file that the Place changes"`
	Version string `json:"version" flag:"version" value:"VERSION" help:"the version that you read, from place changes; the latest by default"`
	Undo    bool   `json:"undo" flag:"undo" help:"take the mark off"`
}

// Mark says whether the caller has reviewed a file as it now stands.
type Mark struct {
	Path     string `json:"path"`
	Reviewed bool   `json:"reviewed"`
}

// PlaceSeen is the input of `place seen`.
type PlaceSeen struct {
	InPlace
	Revision int `json:"revision" flag:"revision" value:"N" help:"note that you have now looked at this revision"`
}

// Seen is the two latest revisions of a Place that the caller has looked at. Either is 0 if there is none.
type Seen struct {
	Latest int `json:"latest"`
	Before int `json:"before"`
}
