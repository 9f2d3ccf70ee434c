package web

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/internal/fault"
)

// allowedValues are those that an operation declares for a field of its input, so that a picker offers what the command takes.
func allowedValues[In any](name string) []string {
	field, _ := reflect.TypeFor[In]().FieldByName(name)
	return strings.Split(field.Tag.Get("enum"), ",")
}

// wholeNumber reads a field of the posted form. An empty one is zero.
func wholeNumber(v *visit, name string) (int, error) {
	if v.word(name) == "" {
		return 0, nil
	}
	n, err := strconv.ParseUint(v.word(name), 10, 62)
	if err != nil {
		return 0, fault.New(fault.Invalid, "the %s is not a whole number", name).Hint("give it in digits, such as 200000")
	}
	return int(n), nil
}

// KnownActors are the humans and agents that the viewer may list, for a picker. An agent may list none.
func (f *frame) KnownActors() (known []api.Actor) {
	for _, op := range []api.Op[api.Page, []api.Actor]{api.AgentListOp, api.UserListOp} {
		actors, _ := call(f.visit, op, everything)
		known = append(known, slices.DeleteFunc(actors, func(a api.Actor) bool { return a.Disabled })...)
	}
	return known
}
