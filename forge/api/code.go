package api

import (
	"time"

	"github.com/bailey-forge/bailey/forge/internal/access"
)

// The operations on a repository's files and history.
var (
	CodeRefsOp = Op[CodeRefs, []Ref]{Name: "code refs", Needs: access.Read,
		Summary: "List branches by name, and then tags, newest first"}
	CodeFindOp = Op[CodeFind, Location]{Name: "code find", Needs: access.Read,
		Summary: "Say what REV/PATH names, though a branch's name may hold slashes"}
	CodeTreeOp = Op[CodeTree, []TreeEntry]{Name: "code tree", Needs: access.Read,
		Summary: "List a folder"}
	CodeFileOp = Op[CodeAt, File]{Name: "code file", Needs: access.Read,
		Summary: "Show a file's text, up to 1 MiB"}
	CodeRawOp = Op[CodeRaw, Raw]{Name: "code raw", Needs: access.Read,
		Summary: "Print a file's exact bytes"}
	CodeLogOp = Op[CodeLog, []Commit]{Name: "code log", Needs: access.Read,
		Summary: "List commits, or those that changed a path"}
	CodeCommitOp = Op[OfCommit, Commit]{Name: "code commit", Needs: access.Read,
		Summary: "Show a commit's message"}
	CodeBlameOp = Op[CodeBlame, []Blame]{Name: "code blame", Needs: access.Read,
		Summary: "Say which commit wrote each line of a file",
		Details: "It answers as `git blame` does with the trunk's .mailmap and .git-blame-ignore-revs."}
	CodeGrepOp = Op[CodeGrep, []GrepLine]{Name: "code grep", Needs: access.Read,
		Summary: "List each line that holds a text, or matches a regular expression",
		Details: "It answers as `git grep` does, needs no index, and leaves out binary files."}
	CodePathsOp = Op[CodePaths, []FilePath]{Name: "code paths", Needs: access.Read,
		Summary: "Find files by parts of their paths, best first"}
)

// CodeAt names a file or folder.
type CodeAt struct {
	InRepo
	Path string `json:"path" arg:"PATH" optional:"true" help:"from the repository's root"`
	Rev  string `json:"rev" flag:"rev" value:"REV" help:"a branch, tag or commit; the trunk by default"`
}

// CodeFind is the input of `code find`.
type CodeFind struct {
	InRepo
	Address string `json:"address" arg:"REV/PATH" optional:"true" help:"as in a page's address; the trunk's root by default"`
}

// Location is what a path holds in a commit.
type Location struct {
	Rev    string `json:"rev"`
	Commit string `json:"commit"`
	Path   string `json:"path"`
	Kind   string `json:"kind"` // folder, file, executable, link or submodule
	Object string `json:"object"`
	Size   int64  `json:"size"` // of a file, in bytes
	// Protected says that Rev is a protected branch or a tag, whose content a maintainer has let in.
	Protected bool `json:"protected"`
	// Readme is the path of the file that introduces a folder, if it has one.
	Readme string `json:"readme,omitempty"`
}

// CodeRefs is the input of `code refs`.
type CodeRefs struct {
	InRepo
	Kind  string `json:"kind" flag:"kind" value:"KIND" enum:"branch,tag" help:"list only these"`
	Match string `json:"match" flag:"match" value:"TEXT" help:"list only those whose names hold this"`
	Page
}

// Ref is a branch or a tag.
type Ref struct {
	Name   string `json:"name"`
	Kind   string `json:"kind"`
	Rev    string `json:"rev"`             // Name, or the full name if that would lead to another ref
	Commit Commit `json:"commit,omitzero"` // missing for a tag on something else
}

// CodeTree is the input of `code tree`.
type CodeTree struct {
	CodeAt
	Last   bool `json:"last" flag:"last" help:"find the commit that last changed each entry"`
	Within int  `json:"within" flag:"within" value:"MS" help:"with --last, search for this many milliseconds; the next call goes on from there"`
	Page
}

// TreeEntry is one name in a folder.
type TreeEntry struct {
	Name   string `json:"name"`
	Kind   string `json:"kind"`
	Object string `json:"object"`
	Last   Commit `json:"last,omitzero"`
}

// File is the start of a file's text.
type File struct {
	Location
	Binary bool   `json:"binary"`
	Text   string `json:"text"`
	Cut    bool   `json:"cut"` // there is more
	// Encoding is what Text was turned into UTF-8 from, if it was.
	Encoding string `json:"encoding,omitempty"`
}

// CodeRaw is the input of `code raw`.
type CodeRaw struct {
	CodeAt
	Blob string `json:"blob" flag:"blob" value:"ID" help:"a file by its object ID, in place of PATH"`
}

// Raw is a file's exact content.
type Raw struct {
	Content []byte `json:"content"`
}

// CodeLog is the input of `code log`.
type CodeLog struct {
	CodeAt
	After  string `json:"after" flag:"after" value:"REV" help:"leave out the commits that this one has"`
	Follow bool   `json:"follow" flag:"follow" help:"go on through the file's renames"`
	Bodies bool   `json:"bodies" flag:"bodies" help:"give whole messages, for at most 100 commits"`
	Limit  int    `json:"limit" flag:"limit" value:"N" default:"50" help:"list at most this many"`
	Offset int    `json:"offset" flag:"offset" value:"N" help:"leave out this many from the start"`
}

// OfCommit names a commit.
type OfCommit struct {
	InRepo
	Rev string `json:"rev" arg:"REV" help:"a branch, tag or commit"`
}

// Commit is a commit as it describes itself. The ledger says who pushed it.
type Commit struct {
	ID         string    `json:"id"`
	Subject    string    `json:"subject"`
	Body       string    `json:"body,omitempty"`
	Author     string    `json:"author"`
	Email      string    `json:"email"`
	Committer  string    `json:"committer"`
	Time       time.Time `json:"time"` // when it was committed
	AuthorTime time.Time `json:"author_time"`
	Parents    []string  `json:"parents"`
	Path       string    `json:"path,omitempty"` // from `code log --follow`: the file's name in this commit
}

// CodeBlame is the input of `code blame`.
type CodeBlame struct {
	CodeAt
	From int `json:"from" flag:"from" value:"LINE" help:"start at this line"`
	To   int `json:"to" flag:"to" value:"LINE" help:"end at this line"`
}

// Blame is neighbouring lines that one commit wrote.
type Blame struct {
	Line       int      `json:"line"` // the first of them
	Lines      []string `json:"lines"`
	Commit     Commit   `json:"commit"`
	OriginPath string   `json:"origin_path"` // in that commit
	OriginLine int      `json:"origin_line"`
	// Previous is the commit to blame for the file before this change, if the file was there, and PreviousPath its name then.
	Previous     string `json:"previous,omitempty"`
	PreviousPath string `json:"previous_path,omitempty"`
}

// CodeGrep is the input of `code grep`.
type CodeGrep struct {
	InRepo
	Pattern    string `json:"pattern" arg:"PATTERN" help:"the exact text"`
	Regex      bool   `json:"regex" flag:"regex" help:"take PATTERN for a Perl-compatible regular expression"`
	IgnoreCase bool   `json:"ignore_case" flag:"ignore-case" help:"let capital and small letters match each other"`
	Rev        string `json:"rev" flag:"rev" value:"REV" help:"a branch, tag or commit; the trunk by default"`
	Path       string `json:"path" flag:"path" value:"PATTERN" help:"only in this file or folder, or in paths such as *.go"`
	Page
}

// GrepLine is a line that matches.
type GrepLine struct {
	Path string `json:"path"`
	Line int    `json:"line"`
	Text string `json:"text"`
	Cut  int    `json:"cut,omitempty"` // bytes left off its end
}

// CodePaths is the input of `code paths`.
type CodePaths struct {
	InRepo
	Query string `json:"query" arg:"QUERY" optional:"true" help:"letters that the path has in this order; all files by default"`
	Rev   string `json:"rev" flag:"rev" value:"REV" help:"a branch, tag or commit; the trunk by default"`
	Page
}

// FilePath names a file.
type FilePath struct {
	Path string `json:"path"`
}
