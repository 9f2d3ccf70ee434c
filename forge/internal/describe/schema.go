// Package describe tells other programs what the operations take and return: as JSON Schema, as an
// OpenAPI file and as TypeScript declarations. All three derive from the command table.
package describe

import (
	"cmp"
	"encoding"
	"encoding/json"
	"path"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/bailey-forge/bailey/forge/internal/command"
)

type schema = jsonschema.Schema

const refPrefix = "#/components/schemas/"

// Input is the schema of an operation's input. It refers to no other.
func Input(sig command.Signature) *jsonschema.Schema {
	object := &schema{Type: "object", Properties: map[string]*schema{}, AdditionalProperties: &schema{Not: &schema{}}}
	for _, p := range sig.Params {
		s := components{}.of(p.Type)
		s.Description = p.Help
		if p.Type == reflect.TypeFor[command.Duration]() {
			s.Description += " (like 90s, 2h or 7d)"
		}
		for _, choice := range p.Enum {
			chosen := cmp.Or(s.Items, s)
			chosen.Enum = append(chosen.Enum, choice)
		}
		switch {
		case p.Default != "" && s.Type == "integer":
			s.Default = json.RawMessage(p.Default)
		case p.Default != "" && s.Type == "string":
			s.Default = json.RawMessage(strconv.Quote(p.Default))
		}
		addProperty(object, p.Key, s, p.Required)
	}
	return object
}

func addProperty(object *schema, key string, s *schema, required bool) {
	object.Properties[key] = s
	object.PropertyOrder = append(object.PropertyOrder, key)
	if required {
		object.Required = append(object.Required, key)
	}
}

// components are the named structs that schemas refer to. The library's own inference is not used:
// it repeats each struct in place, fails on one that holds itself, and overlooks MarshalText.
type components map[string]*schema

// of describes a type as [command.WriteJSON] writes it.
func (c components) of(t reflect.Type) *schema {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[time.Time]():
		return &schema{Type: "string", Format: "date-time"}
	case t == reflect.TypeFor[json.Number]():
		return &schema{Type: "number"}
	case kind == reflect.Pointer:
		return &schema{AnyOf: []*schema{c.of(t.Elem()), {Type: "null"}}}
	case kind == reflect.Interface, t.Implements(reflect.TypeFor[json.Marshaler]()):
		return &schema{}
	case kind == reflect.String, t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return &schema{Type: "string"}
	case kind == reflect.Bool:
		return &schema{Type: "boolean"}
	case kind == reflect.Float32, kind == reflect.Float64:
		return &schema{Type: "number"}
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return &schema{Type: "string", ContentEncoding: "base64"}
	case kind == reflect.Slice, kind == reflect.Array:
		return &schema{Type: "array", Items: c.of(t.Elem())}
	case kind == reflect.Map:
		return &schema{Type: "object", AdditionalProperties: c.of(t.Elem())}
	case kind == reflect.Struct:
		return c.ofStruct(t)
	}
	return &schema{Type: "integer"}
}

func (c components) ofStruct(t reflect.Type) *schema {
	object := &schema{Type: "object", Properties: map[string]*schema{}}
	name := nameOf(t)
	if name == "" {
		c.addFields(object, t)
		return object
	}
	if c[name] == nil {
		c[name] = object
		c.addFields(object, t)
	}
	return &schema{Ref: refPrefix + name}
}

// addFields lets a struct's own fields hide those that it embeds, as package json does.
func (c components) addFields(object *schema, t reflect.Type) {
	var embedded []reflect.Type
	for field := range t.Fields() {
		key, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Anonymous && key == "" && field.Type.Kind() == reflect.Struct {
			embedded = append(embedded, field.Type)
		} else if key = cmp.Or(key, field.Name); field.IsExported() && key != "-" && object.Properties[key] == nil {
			addProperty(object, key, c.of(field.Type), !strings.Contains(options, "omit"))
		}
	}
	for _, inner := range embedded {
		c.addFields(object, inner)
	}
}

// nameOf starts the name of a type from outside package api with its package's, so that no two share one.
func nameOf(t reflect.Type) string {
	if t.Name() == "" || strings.Contains(t.Name(), "[") {
		return ""
	}
	if from := path.Base(t.PkgPath()); from != "api" {
		return capital(from) + t.Name()
	}
	return t.Name()
}

func capital(word string) string { return strings.ToUpper(word[:1]) + word[1:] }

// Method is an operation's name in JavaScript: "place request-changes" is place.requestChanges.
func Method(operation string) string { return camel(strings.ReplaceAll(operation, " ", ".")) }

func camel(dashed string) string {
	words := strings.Split(dashed, "-")
	for i := 1; i < len(words); i++ {
		words[i] = capital(words[i])
	}
	return strings.Join(words, "")
}
