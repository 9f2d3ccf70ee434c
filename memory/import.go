package memory

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/notice"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/memory/internal/record"
)

const maxImported = 200_000

// Import writes an episode for each of some JSON Lines, or none at all. It returns their IDs in order.
func (m *Store) Import(ctx context.Context, by identity.Principal, place, lines string) ([]string, error) {
	parsed, err := parseImport(by, lines)
	if err != nil {
		return nil, err
	}
	err = m.append(ctx, by.Signer, func() (entry, error) {
		if by.Once != "" {
			if written, err := m.isWritten(ctx, parsed.records[0].ID); written || err != nil {
				return entry{}, err
			}
		}
		e, _, err := m.entryIn(ctx, by, place, parsed.records)
		e.texts = parsed.texts
		return e, err
	})
	if err != nil {
		return nil, err
	}
	warnOfOtherKeys(ctx, lines)
	ids := make([]string, len(parsed.records))
	for i, r := range parsed.records {
		ids[i] = r.ID
	}
	return ids, nil
}

// warnOfOtherKeys names the first key that was not kept. Whoever wrote "cite" would otherwise count on a citation.
func warnOfOtherKeys(ctx context.Context, lines string) {
	number := 0
	for line := range strings.Lines(lines) {
		number++
		var given map[string]json.RawMessage
		_ = json.Unmarshal([]byte(strings.TrimPrefix(line, "\ufeff")), &given) // only a blank line fails, since the import has succeeded
		for _, key := range slices.Sorted(maps.Keys(given)) {
			if !strings.EqualFold(key, "text") && !strings.EqualFold(key, "thread") {
				notice.Warn(ctx, fault.New(fault.Invalid, `only "text" and "thread" were kept, and no other key, such as %s on line %d`, quoted(key), number).
					Hint("put what matters into the text; `memory add` takes citations"))
				return
			}
		}
	}
}

func parseImport(by identity.Principal, lines string) (e entry, err error) {
	number, thread, most := 0, "", min(strings.Count(lines, "}"), maxImported)
	e.records, e.texts = make([]record.Record, 0, most), make([]jailer.Text, 0, most)
	for line := range strings.Lines(lines) {
		number++
		if line = strings.TrimSpace(strings.TrimPrefix(line, "\ufeff")); line == "" { // joined files keep their marks
			continue
		}
		if len(e.records) == maxImported {
			return e, fault.New(fault.Limit, "line %d is past the limit of %d episodes in one import", number, maxImported).
				Hint("nothing was imported; send the lines in parts")
		}
		r, refusal := parseLine(by, line)
		if refusal != nil {
			return e, fault.New(refusal.Kind, "line %d: %s", number, refusal.Cause).Hint("nothing was imported; %s", refusal.Next)
		}
		if by.Once != "" {
			r.ID = fmt.Sprint(by.Once, len(e.records))
		}
		e.records = append(e.records, r)
		e.scan(fmt.Sprintf("episode on line %d", number), r.Text)
		if r.Thread != thread {
			thread = r.Thread
			e.scan(fmt.Sprintf("thread's name on line %d", number), thread)
		}
	}
	if len(e.records) == 0 {
		return e, fault.New(fault.Invalid, "standard input holds no episodes").Hint(importHint)
	}
	return e, nil
}

const importHint = `give one object on each line, such as {"text": "The cache is per user.", "thread": "design"}`

// parseLine repeats nothing of the line, which nobody has checked for secrets yet.
func parseLine(by identity.Principal, line string) (record.Record, *fault.Error) {
	var given struct{ Text, Thread string }
	err := json.Unmarshal([]byte(line), &given)
	mistyped, isMistyped := errors.AsType[*json.UnmarshalTypeError](err)
	problem := ""
	switch {
	case !utf8.ValidString(line):
		return record.Record{}, fault.New(fault.Invalid, "it is not UTF-8").Hint("save the file as UTF-8")
	case isMistyped && mistyped.Field != "":
		problem = fmt.Sprintf("%q must be a string", strings.ToLower(mistyped.Field))
	case isMistyped:
		problem = "it is not a JSON object"
	case err != nil && strings.Contains(line, "}\r{"):
		return record.Record{}, fault.New(fault.Invalid, "its lines end in a carriage return alone").Hint("save the file with LF or CRLF line endings")
	case err != nil:
		problem = "it is not valid JSON: " + err.Error()
	case given.Text == "":
		problem = `"text" is missing or empty`
	default:
		return note(by, Draft{Text: given.Text, Thread: given.Thread})
	}
	return record.Record{}, fault.New(fault.Invalid, "%s", problem).Hint("%s", importHint)
}
