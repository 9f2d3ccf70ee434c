package command

import (
	"reflect"
	"slices"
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
	if !s.Paged() {
		return 0
	}
	input, listed := reflect.ValueOf(in).Elem(), reflect.ValueOf(out).Len()
	if limit := int(input.FieldByIndex(s.number("limit")).Int()); limit == 0 || listed < limit {
		return 0
	}
	return int(input.FieldByIndex(s.number("offset")).Int()) + listed
}

// number finds the input's field for a key, if that is a number.
func (s Signature) number(key string) (index []int) {
	if i := slices.IndexFunc(s.Params, func(p Param) bool { return p.Key == key && p.Type.Kind() == reflect.Int }); i >= 0 {
		return s.Params[i].index
	}
	return nil
}
