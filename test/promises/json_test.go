package promises

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/rig"
)

type schema struct {
	Ref        string `json:"$ref"`
	Type       any
	Items      *schema
	Properties map[string]*schema
	Required   []string
	AnyOf      []*schema
}

func (s *schema) String() string {
	switch {
	case s.Ref != "":
		return path.Base(s.Ref)
	case s.Items != nil:
		return "[]" + s.Items.String()
	case s.AnyOf != nil:
		return fmt.Sprint(s.AnyOf)
	}
	return fmt.Sprint(cmp.Or[any](s.Type, "any"))
}

func (s *schema) keys(of string) (lines []string) {
	for key, value := range s.Properties {
		lines = append(lines, fmt.Sprint(of, " ", key, ": ", value))
	}
	return lines
}

type body struct {
	Content map[string]struct{ Schema *schema }
}

func (b body) json() *schema { return b.Content["application/json"].Schema }

func TestRoutesAndJSONKeys(t *testing.T) {
	t.Parallel()
	var api struct {
		Paths map[string]struct {
			Post struct {
				RequestBody body
				Responses   map[string]body
			}
		}
		Components struct{ Schemas map[string]*schema }
	}
	rig.Start(t).OpenAPI(&api)
	var offered []string
	for route, item := range api.Paths {
		input := item.Post.RequestBody.json()
		offered = append(offered, fmt.Sprint(route, " needs ", slices.Sorted(slices.Values(input.Required)), " and gives ", item.Post.Responses["200"].json()))
		offered = append(offered, input.keys(route+" takes")...)
	}
	for name, output := range api.Components.Schemas {
		offered = append(offered, output.keys(name+" has")...)
	}
	keep(t, "json.txt", offered)
}
