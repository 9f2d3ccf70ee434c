package harness

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
)

// Saved is a session file that a harness wrote outside the forge.
type Saved struct {
	Harness, Session string
	Entries          []Entry
	CutAt            int // the file's last line, if that is not whole
}

// savedLine has what tells the harnesses' files apart.
type savedLine struct {
	Type, ID, SessionID string
	Version             json.RawMessage
	Payload             struct {
		ID      string
		Version string `json:"cli_version"`
	}
}

// A fileFormat is how a harness saves its sessions.
type fileFormat struct {
	// header returns the session's ID and the format's version, from a line that has them.
	header  func(savedLine) (session, version string)
	newest  int // of the version's first number
	entries func(line []byte) []Entry
}

// ReadSaved reads a session file. A harness may still be writing its last line, so that alone may be broken.
func ReadSaved(file []byte) (s Saved, err error) {
	number := 0
	for line := range bytes.Lines(file) {
		if number++; len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		if s.CutAt > 0 {
			return s, s.brokenLine()
		}
		if !json.Valid(line) {
			s.CutAt = number
			continue
		}
		if s.Harness == "" {
			if s.Harness, s.Session, err = recognise(line, number); err != nil {
				return s, err
			}
		}
		if s.Harness != "" {
			s.Entries = append(s.Entries, harnesses[s.Harness].saves.entries(line)...)
		}
	}
	// Some versions of Codex save what the user typed in two ways.
	s.Entries = slices.CompactFunc(withoutBlanks(s.Entries), func(x, y Entry) bool { return x == y && x.Kind == User })
	switch {
	case len(s.Entries) == 0 && s.CutAt > 0:
		return s, s.brokenLine()
	case s.Harness == "":
		return s, fault.New(fault.Invalid, "this is no session file of Claude Code, Codex or pi").Hint("%s", whereSaved)
	case len(s.Entries) == 0:
		return s, fault.New(fault.Invalid, "this session file of %s has no message", s.Harness).Hint("give the main session's file, and not a sub-agent's")
	}
	return s, nil
}

const whereSaved = "give a .jsonl file from ~/.claude/projects, ~/.codex/sessions or ~/.pi/agent/sessions; over plain ssh, use --transcript - < FILE"

func (s Saved) brokenLine() error {
	hint := whereSaved
	if s.Harness != "" {
		hint = fmt.Sprintf("attach a copy without that line, as `sed %dd FILE` prints it", s.CutAt)
	}
	return fault.New(fault.Invalid, "line %d of the session file is not JSON, or is cut short", s.CutAt).Hint("%s", hint)
}

func recognise(line []byte, number int) (name, session string, err error) {
	var l savedLine
	_ = json.Unmarshal(line, &l) // other kinds of line use these names for other things
	for _, name := range namesOf(func(h harness) bool { return h.saves != nil }) {
		format := harnesses[name].saves
		session, version := format.header(l)
		if session == "" {
			continue
		}
		version = strings.Trim(version, `"`)
		first, _, _ := strings.Cut(version, ".")
		if n, err := strconv.Atoi(cmp.Or(first, "0")); err != nil || n > format.newest {
			return "", "", fault.New(fault.Invalid, "line %d gives this session file of %s the version %.20s, and the forge reads only up to version %d", number, name, version, format.newest).
				Hint("ask an admin to upgrade Bailey")
		}
		return name, session, nil
	}
	return "", "", nil
}
