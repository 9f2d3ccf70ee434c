package harness

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/runs/internal/output"
)

// sealedFields hold what a provider has encrypted or signed, and refuses once a byte of it has changed.
var sealedFields = []string{"encrypted_content", "thinkingSignature", "thoughtSignature", "signature"}

// MaskConversation masks each string of a session file by itself. Masking its lines as text would
// miss a secret beside an escape, and could leave JSON that the harness cannot resume from.
func MaskConversation(conversation []byte, mask func(string) string) (masked []byte) {
	for line := range bytes.Lines(conversation) {
		if json.Valid(line) {
			masked = append(masked, maskJSON(line, mask)...)
		} else {
			masked = append(masked, mask(string(line))...)
		}
	}
	return masked
}

// MaxEntryText is the most of a text that an entry keeps, since it is only for reading.
const MaxEntryText = 16 << 10

const maxEntryWord = 200

// The rules know a private key by both of its ends, but a tool often prints only a part of a file.
var (
	keyMark = regexp.MustCompile(`(BEGIN|END) [A-Z0-9 ]*PRIVATE KEY|PuTTY-User-Key-File-|b3BlbnNzaC1rZXktdjE`)
	keyLine = regexp.MustCompile(`[A-Za-z0-9+/]{41,}=*`) // longer than a commit's hash
)

// Masked is the entry as the forge keeps it.
func (e Entry) Masked(mask func(string) string) Entry {
	word := func(s string) string { return output.Cut(mask(s), maxEntryWord) }
	text := string(MaskConversation([]byte(mask(e.Text)), mask)) // a tool's arguments are JSON
	if keyMark.MatchString(text) {
		text = keyLine.ReplaceAllLiteralString(text, "[secret]")
	}
	return Entry{Kind: EntryKind(word(string(e.Kind))), Tool: word(e.Tool), ID: word(e.ID), Text: output.Cut(text, MaxEntryText), Failed: e.Failed}
}

func maskJSON(valid []byte, mask func(string) string) (masked []byte) {
	for before := ""; ; {
		open := bytes.IndexByte(valid, '"')
		if open < 0 {
			return append(masked, valid...)
		}
		end := open + 1
		for ; valid[end] != '"'; end++ {
			if valid[end] == '\\' {
				end++
			}
		}
		literal, text := valid[open:end+1], ""
		_ = json.Unmarshal(literal, &text)
		clean, sealed := text, string(valid[:open]) == ":" && slices.Contains(sealedFields, before)
		if strings.HasPrefix(text, "{") && json.Valid([]byte(text)) { // a tool's arguments
			clean = string(maskJSON([]byte(text), mask))
		}
		if !sealed {
			clean = mask(clean)
		}
		if clean != text {
			literal, _ = json.Marshal(clean)
		}
		masked, valid, before = append(append(masked, valid[:open]...), literal...), valid[end+1:], text
	}
}
