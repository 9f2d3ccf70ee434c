package command

import (
	"context"
	"fmt"
	"io"
	"reflect"
	"slices"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/notice"
	"github.com/bailey-forge/bailey/internal/text"
)

// Problem is a refusal in JSON.
type Problem struct {
	Kind    string `json:"kind"`
	Message string `json:"message"`
	Hint    string `json:"hint"`
}

// ProblemOf is as much of err as a user may see.
func ProblemOf(err error) Problem {
	refusal := Refusal(err)
	return Problem{refusal.Kind.Name(), refusal.Cause, refusal.Next}
}

// Paged reports whether an operation returns a list, of which limit and offset select a part.
func (s Signature) Paged() bool {
	return s.Output.Kind() == reflect.Slice && s.number("limit") != nil && s.number("offset") != nil
}

// NextOffset is where the page after out starts, or 0 if out is not a full page. in is from [Signature.Decode].
func (s Signature) NextOffset(in, out any) int {
	listed := s.fullList(in, out)
	if listed == 0 || !s.Paged() {
		return 0
	}
	return int(reflect.ValueOf(in).Elem().FieldByIndex(s.number("offset")).Int()) + listed
}

// fullList is the length of a list that has reached its limit, and otherwise 0.
// An input with a method MaxLimit() int lowers the limit that was asked for.
func (s Signature) fullList(in, out any) int {
	if s.Output.Kind() != reflect.Slice || s.number("limit") == nil {
		return 0
	}
	limit := int(reflect.ValueOf(in).Elem().FieldByIndex(s.number("limit")).Int())
	if capped, ok := in.(interface{ MaxLimit() int }); ok {
		limit = min(limit, capped.MaxLimit())
	}
	if listed := reflect.ValueOf(out).Len(); limit > 0 && listed >= limit {
		return listed
	}
	return 0
}

// warnIfFull tells the caller of a list that may go on.
func (s Signature) warnIfFull(ctx context.Context, in, out any) {
	listed := s.fullList(in, out)
	if listed == 0 || s.Ranking {
		return
	}
	warning := fault.New(fault.Limit, "`%s` stopped at its limit of %d, and there may be more", s.Name, listed)
	switch {
	case s.Paged():
		warning = warning.Hint("ask again with --offset %d", s.NextOffset(in, out))
	case slices.ContainsFunc(s.Params, func(p Param) bool { return p.Key == "after" }):
		warning = warning.Hint("start with --after 0, and go on with --after and the newest id")
	default:
		warning = warning.Hint("raise --limit, or ask for less")
	}
	notice.Warn(ctx, warning)
}

// WarningText is a warning as every interface shows it.
func WarningText(warning error) string { return "warning: " + text.Block(Refusal(warning).Error()) }

// ReportWarnings prints the warnings of a command, after its output.
func ReportWarnings(stderr io.Writer, warnings *notice.List) {
	for _, warning := range warnings.All() {
		fmt.Fprintf(stderr, "bailey: %s\n", WarningText(warning))
	}
}

// number finds the input's field for a key, if that is a number.
func (s Signature) number(key string) (index []int) {
	if i := slices.IndexFunc(s.Params, func(p Param) bool { return p.Key == key && p.Type.Kind() == reflect.Int }); i >= 0 {
		return s.Params[i].index
	}
	return nil
}
