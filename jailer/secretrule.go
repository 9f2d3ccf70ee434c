package jailer

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/memo"
	"github.com/bailey-forge/bailey/jailer/internal/secrets"
	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

const (
	// scanWindow is the most of a file that is held at once.
	scanWindow = 16 << 20
	// scanMargin is more than the longest secret, so none is cut in two by the edge of what is scanned.
	scanMargin = 16 << 10
)

const (
	howToAllow = "If it is harmless, a maintainer can add the path to secrets.allow_paths on the trunk."
	allowFirst = "This push adds the path to secrets.allow_paths, but only the trunk's policy counts. " +
		"If it is harmless, that policy must land first: push it by itself, and this file once it is on the trunk."
)

// explainOwnAllowPaths changes the advice for each credential that the work's own policy would allow.
func (j *judge) explainOwnAllowPaths(w *work, violations []violation) error {
	if len(violations) == 0 || !slices.ContainsFunc(w.net, func(e edit) bool { return e.Path == policy.Path }) {
		return nil
	}
	proposed, err := readPolicy(j.Objects, w.New, nil)
	if err != nil {
		return err
	}
	for i, o := range violations {
		if o.Rule == ruleSecret && proposed.AllowsSecretsIn(o.Path) {
			violations[i].Message = strings.Replace(o.Message, howToAllow, allowFirst, 1)
		}
	}
	return nil
}

// CheckRefName is [refs.CheckName] with an error that says which ref it is, masked.
func CheckRefName(ref string) error {
	err := refs.CheckName(ref)
	if bad, ok := errors.AsType[*fault.Error](err); ok {
		return fault.New(bad.Kind, "%.300q has a %s", Mask(ref), bad.Cause).Hint("%s", bad.Next)
	}
	return err
}

// secretIn gives at most one finding for a short text.
func (s scanner) secretIn(ctx context.Context, value []byte, what, next string) ([]Finding, error) {
	matches, err := s.scan(ctx, "", value)
	if len(matches) == 0 {
		return nil, err
	}
	return []Finding{{Rule: ruleSecret, Line: matches[0].Line, Message: fmt.Sprintf("The %s holds a credential (%s). %s.", what, matches[0].Kind, next)}}, err
}

func (j *judge) checkTexts(ctx context.Context) error {
	for _, text := range j.Texts {
		findings, err := j.scanner.secretIn(ctx, []byte(text.Value), text.What, "Take it out and try again")
		if err != nil {
			return err
		}
		j.reportAll(findings, "", object.ID{})
	}
	return nil
}

func (j *judge) checkName(ctx context.Context, u Update) error {
	findings, err := j.scanner.secretIn(ctx, []byte(u.Ref), "ref's name", "Push under another name")
	j.reportAll(findings, u.Ref, u.New)
	return err
}

func (j *judge) checkTags(ctx context.Context, ref string, tags []object.ID) error {
	for _, id := range tags {
		raw, err := object.ReadAs(j.Objects, id, object.KindTag)
		if err != nil {
			return err
		}
		findings, err := j.scanner.secretsInObject(ctx, "tag", raw, "Make the tag again without it (git tag -f)")
		if err != nil {
			return err
		}
		j.reportAll(findings, ref, id)
	}
	return nil
}

func (j *judge) reportAll(findings []Finding, ref string, commit object.ID) {
	for _, f := range findings {
		f.Ref, f.Commit = ref, commitName(commit)
		j.report.add(f)
	}
}

func (s scanner) secretsInPath(ctx context.Context, path string) ([]Finding, error) {
	findings, err := s.secretIn(ctx, []byte(path), "path", "Rename the file "+rewriteHistory)
	for i := range findings {
		findings[i].Path, findings[i].Line = path, 0
	}
	return findings, err
}

// secretsInObject looks at a commit's or tag's message, and at the headers that are not hashes.
func (s scanner) secretsInObject(ctx context.Context, kind string, raw []byte, next string) ([]Finding, error) {
	headers, message, _ := bytes.Cut(raw, []byte("\n\n"))
	var written []byte
	for line := range bytes.Lines(headers) {
		if _, value, _ := bytes.Cut(bytes.TrimSpace(line), []byte(" ")); new(object.ID).UnmarshalText(value) != nil {
			written = append(written, line...)
		}
	}
	inMessage, err := s.secretIn(ctx, message, kind+" message", next)
	inHeaders, headerErr := s.secretIn(ctx, written, kind+"'s author or another header", next)
	return append(inMessage, inHeaders...), errors.Join(err, headerErr)
}

// minRememberedScan is the size from which a file takes longer to scan than to remember.
const minRememberedScan = 8 << 10

// cleanEdits remembers edits without secrets, so that a Place's files are not scanned again each time its promotion is tried.
var cleanEdits = memo.New[[sha256.Size]byte](1<<20, func(struct{}) int { return 0 })

// secretsInFile reports the credentials that an edit adds. One that the file already held is not new.
func (s scanner) secretsInFile(ctx context.Context, src object.Source, e edit, size int64) ([]Finding, error) {
	if size < minRememberedScan || s.values != nil { // what was clean may hold a value that has been set since
		return s.scanFile(ctx, src, e, size)
	}
	key := sha256.Sum256(fmt.Appendf(nil, "%q %v %v", e.Path, e.From, e.To))
	if _, clean := cleanEdits.Peek(key); clean {
		return nil, nil
	}
	findings, err := s.scanFile(ctx, src, e, size)
	if len(findings) == 0 && err == nil && ctx.Err() == nil {
		_, _ = cleanEdits.Get(key, func() (struct{}, error) { return struct{}{}, nil })
	}
	return findings, err
}

func (s scanner) scanFile(ctx context.Context, src object.Source, e edit, size int64) ([]Finding, error) {
	if size > scanWindow {
		content, err := src.Open(e.To.ID)
		if err != nil {
			return nil, err
		}
		defer content.Close()
		return s.secretsInReader(ctx, e, content, scanWindow)
	}
	content, err := object.ReadAs(src, e.To.ID, object.KindBlob)
	if err != nil {
		return nil, err
	}
	var earlier [][]byte
	for _, old := range e.From {
		if size, err := sizeOf(src, old); err != nil {
			return nil, err
		} else if size == 0 || size > scanWindow {
			continue
		}
		version, err := object.ReadAs(src, old.ID, object.KindBlob)
		if err != nil {
			return nil, err
		}
		earlier = append(earlier, version)
	}
	start, end := 0, len(content)
	if len(earlier) > 0 {
		start, end = changedPart(earlier[0], content)
	}
	return s.scanPart(ctx, e, content[start:end], bytes.Count(content[:start], []byte("\n")), earlier)
}

// changedPart leaves out the whole lines at the start and end of a text that did not change, but for a margin.
func changedPart(before, after []byte) (start, end int) {
	if object.IsBinary(after) {
		return 0, len(after) // UTF-16 cannot be read from the middle
	}
	shared, head, tail := min(len(before), len(after)), 0, 0
	for head < shared && before[head] == after[head] {
		head++
	}
	for tail < shared-head && before[len(before)-1-tail] == after[len(after)-1-tail] {
		tail++
	}
	start, end = max(head-scanMargin, 0), min(len(after)-tail+scanMargin, len(after))
	rest, _, _ := bytes.Cut(after[end:], []byte("\n"))
	return bytes.LastIndexByte(after[:start], '\n') + 1, end + len(rest)
}

// secretsInReader takes a size below scanWindow only for content that is shorter still.
func (s scanner) secretsInReader(ctx context.Context, e edit, content io.Reader, size int64) ([]Finding, error) {
	window := make([]byte, size)
	for kept, linesBefore := 0, 0; ; kept = copy(window, window[scanWindow-scanMargin:]) {
		n, err := io.ReadFull(content, window[kept:])
		if err != nil && err != io.EOF && err != io.ErrUnexpectedEOF {
			return nil, err
		}
		if findings, scanErr := s.scanPart(ctx, e, window[:kept+n], linesBefore, nil); len(findings) > 0 || scanErr != nil || err != nil {
			return findings, scanErr
		}
		linesBefore += bytes.Count(window[:scanWindow-scanMargin], []byte("\n"))
	}
}

func (s scanner) scanPart(ctx context.Context, e edit, part []byte, linesBefore int, earlier [][]byte) (findings []Finding, err error) {
	matches, err := s.scan(ctx, e.Path, part)
	for _, m := range matches {
		if m.End > m.Start && slices.ContainsFunc(earlier, func(old []byte) bool { return bytes.Contains(old, part[m.Start:m.End]) }) {
			continue
		}
		f := e.finding(ruleSecret, fmt.Sprintf("This looks like a credential (%s). Remove it %s. %s", m.Kind, rewriteHistory, howToAllow))
		if m.Kind == ownSecret {
			f.Message = fmt.Sprintf("This is the value of %s. Remove it %s.", ownSecret, rewriteHistory)
		}
		f.Line = linesBefore + m.Line
		findings = append(findings, f)
	}
	if last := len(matches) - 1; len(findings) == 0 && len(matches) == secrets.MaxMatches && err == nil {
		// Old credentials filled the scanner's list, and a new one may stand behind them.
		end := max(matches[last].End, 1)
		if object.IsBinary(part) {
			return s.scanPart(ctx, e, part, linesBefore, nil)
		}
		return s.scanPart(ctx, e, part[end:], linesBefore+bytes.Count(part[:end], []byte("\n")), earlier)
	}
	return findings, err
}
