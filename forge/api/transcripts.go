package api

import (
	"time"

	"github.com/bailey-forge/bailey/forge/internal/access"
)

// The operations on the conversations of agents that work outside the forge.
var (
	PlaceAttachOp = Op[PlaceAttach, AttachedTranscript]{Name: "place attach", Needs: access.Revise,
		Summary: "Attach the conversation of an agent on your laptop to a Place",
		Details: "It takes a session file as Claude Code, Codex or pi saves it. Credentials are masked, and every reader of the repository sees the rest. " +
			"Attaching the same session again replaces it."}
	TranscriptListOp = Op[InPlace, []AttachedTranscript]{Name: "transcript list", Needs: access.Read,
		Summary: "List the conversations that are attached to a Place, oldest first"}
	TranscriptShowOp = Op[TranscriptShow, AttachedTurns]{Name: "transcript show", Needs: access.Read,
		Summary: "Print an attached conversation"}
	TranscriptDeleteOp = Op[InTranscript, AttachedTranscript]{Name: "transcript delete", Needs: access.Write,
		Summary: "Take an attached conversation off its Place",
		Details: "Whoever attached it may do this, and so may their owner and maintainers. Only `repo purge` erases it from the disk."}
)

// PlaceAttach is the input of `place attach`.
type PlaceAttach struct {
	InPlace
	Transcript string `json:"transcript" flag:"transcript" value:"FILE" required:"true" file:"true" large:"true" secret:"true" help:"the session file, or - for standard input"`
}

// InTranscript names an attached conversation.
type InTranscript struct {
	InRepo
	ID string `json:"id" arg:"ID" help:"as transcript list or memory why gives it"`
}

// TranscriptShow is the input of `transcript show`.
type TranscriptShow struct {
	InTranscript
	Limit  int `json:"limit" flag:"limit" value:"N" default:"200" help:"show at most this many of the latest turns"`
	Offset int `json:"offset" flag:"offset" value:"N" help:"leave out this many from the end"`
}

// AttachedTranscript describes a conversation that an agent had outside the forge.
type AttachedTranscript struct {
	ID       string    `json:"id"`
	PlaceID  string    `json:"place_id"`
	Harness  string    `json:"harness"`
	Title    string    `json:"title"` // the start of its first prompt
	Count    int       `json:"turn_count"`
	Actor    string    `json:"actor"` // who attached it, and vouches for it
	Attached time.Time `json:"attached"`
	CutAt    int       `json:"cut_at,omitempty"` // the line of its file that was not whole
}

// AttachedTurns is the output of `transcript show`.
type AttachedTurns struct {
	AttachedTranscript
	Transcript
}
