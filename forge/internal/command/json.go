package command

import (
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// WriteJSON writes v as one line of JSON. A nil slice is [] at any depth, so that a reader can
// always loop over a list, and characters that could drive a terminal are \u escapes.
func WriteJSON(w io.Writer, v any) error {
	fillLists(reflect.ValueOf(&v).Elem())
	encoder := json.NewEncoder(escaper{w})
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}

// escaper takes whole values, as an encoder writes them.
type escaper struct{ w io.Writer }

func (e escaper) Write(encoded []byte) (int, error) {
	var safe []byte
	copied := 0
	for at, b := range encoded {
		if b <= '~' {
			continue
		}
		if r, size := utf8.DecodeRune(encoded[at:]); unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			safe, copied = fmt.Appendf(append(safe, encoded[copied:at]...), `\u%04x`, r), at+size
		}
	}
	if safe == nil {
		return e.w.Write(encoded)
	}
	_, err := e.w.Write(append(safe, encoded[copied:]...))
	return len(encoded), err
}

// listField is a field of a struct that may have a list in it.
type listField struct {
	index    int
	omitZero bool
}

// listFields has those of each type, since reading a type's fields takes longer than encoding them.
var listFields sync.Map

func listFieldsOf(t reflect.Type) (fields []listField) {
	if known, ok := listFields.Load(t); ok {
		return known.([]listField)
	}
	for field := range t.Fields() {
		tag := field.Tag.Get("json")
		if tag != "-" && (field.IsExported() || field.Anonymous && field.Type.Kind() == reflect.Struct) && mayHoldList(field.Type) {
			fields = append(fields, listField{field.Index[0], strings.Contains(tag, ",omitzero")})
		}
	}
	listFields.Store(t, fields)
	return fields
}

func mayHoldList(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Struct:
		return len(listFieldsOf(t)) > 0
	case reflect.Slice, reflect.Array, reflect.Map, reflect.Pointer, reflect.Interface:
		return !t.Implements(reflect.TypeFor[json.Marshaler]())
	}
	return false
}

// fillLists replaces the nil slices under v by empty ones. It copies whatever v refers to before
// changing it, because an operation may return data that others are reading.
func fillLists(v reflect.Value) {
	if !mayHoldList(v.Type()) {
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		for _, field := range listFieldsOf(v.Type()) {
			if member := v.Field(field.index); !field.omitZero || !member.IsZero() {
				fillLists(member)
			}
		}
	case reflect.Slice:
		if !v.IsNil() && !mayHoldList(v.Type().Elem()) {
			return
		}
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		fallthrough
	case reflect.Array:
		for i := range v.Len() {
			fillLists(v.Index(i))
		}
	case reflect.Map:
		filled := reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, member := range v.Seq2() {
			filled.SetMapIndex(key, filledCopy(member))
		}
		v.Set(filled)
	case reflect.Pointer:
		if !v.IsNil() {
			v.Set(filledCopy(v.Elem()).Addr())
		}
	case reflect.Interface:
		if !v.IsNil() {
			v.Set(filledCopy(v.Elem()))
		}
	}
}

func filledCopy(v reflect.Value) reflect.Value {
	filled := reflect.New(v.Type()).Elem()
	filled.Set(v)
	fillLists(filled)
	return filled
}
