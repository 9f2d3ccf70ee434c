package command

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"strings"
	"unicode"
)

// WriteJSON writes v as one line of JSON. A nil slice is [] at any depth, so that a reader can
// always loop over a list, and characters that could drive a terminal are \u escapes.
func WriteJSON(w io.Writer, v any) error {
	fillLists(reflect.ValueOf(&v).Elem())
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return err
	}
	safe := make([]byte, 0, encoded.Len())
	for _, r := range encoded.String() {
		if r > '~' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			safe = fmt.Appendf(safe, `\u%04x`, r)
		} else {
			safe = append(safe, string(r)...)
		}
	}
	_, err := w.Write(safe)
	return err
}

// fillLists replaces the nil slices under v by empty ones. It copies whatever v refers to before
// changing it, because an operation may return data that others are reading.
func fillLists(v reflect.Value) {
	if v.Type().Implements(reflect.TypeFor[json.Marshaler]()) && v.Kind() != reflect.Struct {
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		for field, member := range v.Fields() {
			tag := field.Tag.Get("json")
			omitted := tag == "-" || strings.Contains(tag, ",omitzero") && member.IsZero()
			if !omitted && (member.CanSet() || field.Anonymous && member.Kind() == reflect.Struct) {
				fillLists(member)
			}
		}
	case reflect.Slice:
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
