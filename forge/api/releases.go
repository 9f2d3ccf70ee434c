package api

import (
	"time"

	"github.com/bailey-forge/bailey/forge/internal/access"
)

// The operations on artifacts and releases.
var (
	ArtifactListOp = Op[ArtifactList, []Artifact]{Name: "artifact list", Needs: access.Read,
		Summary: "List the files that runs and checks have kept, newest first"}
	ArtifactGetOp = Op[InArtifact, Raw]{Name: "artifact get", Needs: access.Read,
		Summary: "Print an artifact's exact bytes"}
	ArtifactDeleteOp = Op[InArtifact, Artifact]{Name: "artifact delete", Needs: access.Maintain,
		Summary: "Delete an artifact before it expires"}

	ReleaseCreateOp = Op[ReleaseCreate, Release]{Name: "release create", Needs: access.Write,
		Summary: "Publish a tag with notes and artifacts",
		Details: "A human maintainer may do this. So may a trigger's script that the push of that tag has started, with its own artifacts."}
	ReleaseListOp = Op[ReleaseList, []Release]{Name: "release list", Needs: access.Read,
		Summary: "List the releases, newest first"}
	ReleaseShowOp = Op[InRelease, Release]{Name: "release show", Needs: access.Read,
		Summary: "Show a release's notes and artifacts"}
	ReleaseDeleteOp = Op[InRelease, Release]{Name: "release delete", Needs: access.Maintain,
		Summary: "Delete a release, but not its tag. Its artifacts then expire"}
	CodeArchiveOp = Op[CodeArchive, Raw]{Name: "code archive", Needs: access.Read,
		Summary: "Print an archive of a revision's files, as `git archive` makes it"}
)

// ArtifactList is the input of `artifact list`.
type ArtifactList struct {
	InRepo
	Run   string `json:"run" flag:"run" value:"ID" help:"only those of this run"`
	Place string `json:"place" flag:"place" value:"PLACE" help:"only those of this Place's runs, and of its latest checks"`
	Page
}

// InArtifact names an artifact.
type InArtifact struct {
	InRepo
	ID string `json:"id" arg:"ID" help:"the artifact's ID"`
}

// Artifact is a file that a run or a check has kept.
type Artifact struct {
	ID      string    `json:"id"`
	Name    string    `json:"name"`
	Size    int64     `json:"size"`
	SHA256  string    `json:"sha256"`
	Created time.Time `json:"created"`
	Run     string    `json:"run,omitempty"`
	Check   string    `json:"check,omitempty"`
}

// InRelease names a release.
type InRelease struct {
	InRepo
	Tag string `json:"tag" arg:"TAG" help:"the release's tag"`
}

// ReleaseCreate is the input of `release create`.
type ReleaseCreate struct {
	InRelease
	Notes     string   `json:"notes" flag:"notes" value:"TEXT" words:"true" help:"what is new, in Markdown"`
	Artifacts []string `json:"artifacts" flag:"artifact" value:"ID" help:"an artifact to offer, which then does not expire"`
}

// ReleaseList is the input of `release list`.
type ReleaseList struct {
	InRepo
	Page
}

// Release is a tag with notes and artifacts.
type Release struct {
	Tag       string     `json:"tag"`
	Notes     string     `json:"notes"`
	Artifacts []Artifact `json:"artifacts"`
	Missing   int        `json:"missing_artifacts,omitempty"` // how many more it had, which the forge has since lost, as to a purge
	Commit    string     `json:"commit"`                      // that the tag had when it was published
	TagMoved  bool       `json:"tag_moved,omitempty"`         // or was deleted, since then
	Author    string     `json:"author"`
	Run       string     `json:"run,omitempty"` // that published it
	Created   time.Time  `json:"created"`
}

// CodeArchive is the input of `code archive`.
type CodeArchive struct {
	InRepo
	Rev    string `json:"rev" flag:"rev" value:"REV" default:"HEAD" help:"a branch, a tag or a commit"`
	Format string `json:"format" flag:"format" value:"FORMAT" default:"tar.gz" enum:"tar.gz,zip,tar" help:"the kind of archive"`
	Prefix string `json:"prefix" flag:"prefix" value:"FOLDER/" help:"put this before each file's name"`
}
