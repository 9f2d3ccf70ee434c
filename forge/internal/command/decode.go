package command

import (
	"encoding/json"
	"io"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
)

// Decode reads an operation's input from a JSON object, and checks it. Nothing at all is the empty object.
// An unknown or repeated key is refused, since ignoring it would do something other than what was asked.
func (s Signature) Decode(from io.Reader) (any, error) {
	limit := int64(2 * maxValue) // room for a value that a command line would take, with its escapes
	if slices.ContainsFunc(s.Params, func(p Param) bool { return p.Source == Stdin || p.Large }) {
		limit = maxStdin
	}
	_, content, err := readLimited(from, limit, "the input")
	if err != nil {
		return nil, err
	}
	input := reflect.New(s.Input)
	if err := s.fill(input.Elem(), content); err != nil {
		return nil, s.withKeys(err)
	}
	for _, p := range s.Params {
		p.Source, p.Name = Positional, strconv.Quote(p.Key) // so that a message names the key, not the flag
		if err := p.settle(input.Elem().FieldByIndex(p.index)); err != nil {
			return nil, s.withKeys(err)
		}
	}
	return input.Interface(), nil
}

func (s Signature) fill(input reflect.Value, content string) error {
	if content = strings.TrimSpace(content); content == "" || content == "null" {
		return nil
	}
	if err := json.Unmarshal([]byte(content), new(json.RawMessage)); err != nil {
		return fault.New(fault.Usage, "the input is not JSON: %v", err)
	}
	decoder := json.NewDecoder(strings.NewReader(content))
	if first, _ := decoder.Token(); first != json.Delim('{') {
		return fault.New(fault.Usage, "the input is not a JSON object")
	}
	given := make([]bool, len(s.Params))
	for decoder.More() {
		token, _ := decoder.Token() // the syntax has been checked
		key, _ := token.(string)
		i := slices.IndexFunc(s.Params, func(p Param) bool { return strings.EqualFold(p.Key, key) })
		switch {
		case i < 0:
			return fault.New(fault.Usage, "%s has no key %.40q", s.Name, key)
		case given[i]:
			return fault.New(fault.Usage, "%q is given twice", key)
		}
		given[i] = true
		if p := s.Params[i]; decoder.Decode(input.FieldByIndex(p.index).Addr().Interface()) != nil {
			return fault.New(fault.Usage, "%q must be %s", p.Key, p.jsonType())
		}
	}
	return nil
}

func (p Param) jsonType() string {
	switch {
	case p.Type == durationType:
		return `a length of time, like "90s", "2h" or "7d"`
	case p.Type == reflect.TypeFor[json.Number]():
		return "a number"
	case p.isList():
		return "an array of strings"
	case p.isSwitch():
		return "true or false"
	case p.Type.Kind() == reflect.Int:
		return "a whole number"
	}
	return "a string"
}

// withKeys is [Signature.withUsage] for a caller who writes JSON.
func (s Signature) withKeys(err error) error {
	if refusal := Refusal(err); refusal.Next == "" {
		keys := make([]string, len(s.Params))
		for i, p := range s.Params {
			if keys[i] = p.Key; !p.Required {
				keys[i] += "?"
			}
		}
		return refusal.Hint("%s takes {%s}", s.Name, strings.Join(keys, ", "))
	}
	return err
}
