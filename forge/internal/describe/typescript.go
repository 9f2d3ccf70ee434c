package describe

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/internal/command"
)

// TypeScript declares operations as functions under the object bailey, and then each type that they return.
func TypeScript(operations []command.Signature) string {
	var out strings.Builder
	named := components{}
	for _, sig := range operations {
		fmt.Fprintf(&out, "/** %s */\nbailey.%s(", strings.TrimSpace(sig.Summary+". "+strings.Join(strings.Fields(sig.Details), " ")), Method(sig.Name))
		if input := Input(sig); len(input.Properties) > 0 {
			out.WriteString("input: {\n")
			for _, key := range input.PropertyOrder {
				comment := input.Properties[key].Description
				if value := input.Properties[key].Default; value != nil {
					comment += "; default " + string(value)
				}
				fmt.Fprintf(&out, "  %s // %s\n", member(input, key), comment)
			}
			out.WriteString("}")
		}
		fmt.Fprintf(&out, "): %s;\n\n", typeOf(named.of(sig.Output)))
	}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		fmt.Fprintf(&out, "interface %s %s\n", name, typeOf(named[name]))
	}
	return out.String()
}

func member(object *schema, key string) string {
	optional := "?"
	if slices.Contains(object.Required, key) {
		optional = ""
	}
	return key + optional + ": " + typeOf(object.Properties[key]) + ";"
}

func typeOf(s *schema) string {
	var parts []string
	switch {
	case s.Ref != "":
		return strings.TrimPrefix(s.Ref, refPrefix)
	case s.Enum != nil || s.AnyOf != nil:
		for _, choice := range s.Enum {
			parts = append(parts, fmt.Sprintf("%q", choice))
		}
		for _, choice := range s.AnyOf {
			parts = append(parts, typeOf(choice))
		}
		return strings.Join(parts, " | ")
	case s.Items != nil && (s.Items.Enum != nil || s.Items.AnyOf != nil):
		return "(" + typeOf(s.Items) + ")[]"
	case s.Items != nil:
		return typeOf(s.Items) + "[]"
	case s.Properties != nil:
		for _, key := range s.PropertyOrder {
			parts = append(parts, member(s, key))
		}
		return "{ " + strings.Join(parts, " ") + " }"
	case s.AdditionalProperties != nil:
		return "Record<string, " + typeOf(s.AdditionalProperties) + ">"
	case s.Type == "integer":
		return "number"
	case s.Type == "":
		return "unknown"
	}
	return s.Type
}
