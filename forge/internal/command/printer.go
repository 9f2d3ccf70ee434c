package command

import (
	"cmp"
	"fmt"
	"io"
	"reflect"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/bailey-forge/bailey/internal/text"
)

// Printer writes plain output. All but Raw escape what they are given, so that users' text cannot
// fake a line or drive a terminal. [Table.Print] reports a failed write, so no method does.
type Printer struct{ w io.Writer }

// Line prints format and a newline. The format may hold line breaks; the arguments may not.
func (p *Printer) Line(format string, args ...any) {
	escaped := make([]any, len(args))
	for i, arg := range args {
		escaped[i] = oneLine{arg}
	}
	p.Block(fmt.Sprintf(format, escaped...) + "\n")
}

type oneLine struct{ arg any }

func (l oneLine) Format(f fmt.State, verb rune) {
	fmt.Fprint(f, text.Line(fmt.Sprintf(fmt.FormatString(f, verb), l.arg)))
}

// Block prints text of several lines, and ends the last.
func (p *Printer) Block(s string) { fmt.Fprintln(p.w, strings.TrimSuffix(text.Block(s), "\n")) }

// Raw prints s exactly, for output that a program reads, such as a patch or a key.
func (p *Printer) Raw(s string) { fmt.Fprint(p.w, s) }

// Table aligns rows under header, or says that there are none. An empty cell shows as a dash.
func (p *Printer) Table(header []string, rows [][]string) {
	if len(rows) == 0 {
		p.Line("Nothing to list.")
		return
	}
	if header != nil {
		rows = append([][]string{header}, rows...)
	}
	w := tabwriter.NewWriter(p.w, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = cmp.Or(text.Line(cell), "-")
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	w.Flush()
}

// Fields aligns alternating names and values, one pair a line. It leaves out empty values.
func (p *Printer) Fields(pairs ...any) {
	var rows [][]string
	for i := 0; i+1 < len(pairs); i += 2 {
		if shown := cell(reflect.ValueOf(pairs[i+1])); shown != "" {
			rows = append(rows, []string{fmt.Sprint(pairs[i], ":"), shown})
		}
	}
	if rows != nil {
		p.Table(nil, rows)
	}
}

// value prints the output of an operation that has no Print of its own.
func (p *Printer) value(out any) {
	switch v := reflect.Indirect(reflect.ValueOf(out)); {
	case !v.IsValid():
	case v.Kind() == reflect.Slice:
		p.list(v)
	case isRecord(v.Type()):
		p.record(v)
	default:
		p.Block(cell(v))
	}
}

// record prints a struct's fields, then each of its lists of structs as a table.
func (p *Printer) record(v reflect.Value) {
	var pairs []any
	var lists []column
	for _, c := range columns(v.Type()) {
		if member := c.of(v); member.Kind() == reflect.Slice && isRecord(member.Type().Elem()) {
			lists = append(lists, c)
		} else {
			pairs = append(pairs, c.name, cell(member))
		}
	}
	p.Fields(pairs...)
	for _, c := range lists {
		if c.of(v).Len() > 0 {
			p.Line("\n%s:", c.name)
			p.list(c.of(v))
		}
	}
}

func (p *Printer) list(v reflect.Value) {
	var header []string
	shown := []column{{}} // the item itself
	if isRecord(v.Type().Elem()) {
		shown = columns(v.Type().Elem())
		for _, c := range shown {
			header = append(header, strings.ToUpper(c.name))
		}
	}
	rows := make([][]string, v.Len())
	for i := range rows {
		for _, c := range shown {
			rows[i] = append(rows[i], cell(c.of(v.Index(i))))
		}
	}
	p.Table(header, rows)
}

// A column is a struct's field under its JSON name.
type column struct {
	name  string
	index []int
}

func (c column) of(v reflect.Value) reflect.Value {
	if v = reflect.Indirect(v); v.IsValid() && c.index != nil {
		v, _ = v.FieldByIndexErr(c.index) // behind a nil pointer it is the invalid value: an empty cell
	}
	return v
}

func columns(t reflect.Type) (all []column) {
	for _, field := range reflect.VisibleFields(pointee(t)) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		flattened := field.Anonymous && pointee(field.Type).Kind() == reflect.Struct
		if field.IsExported() && !flattened && name != "-" {
			all = append(all, column{cmp.Or(name, field.Name), field.Index})
		}
	}
	return all
}

func pointee(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

func isRecord(t reflect.Type) bool {
	return pointee(t).Kind() == reflect.Struct && pointee(t) != reflect.TypeFor[time.Time]()
}

// cell is a value as one short piece of text.
func cell(v reflect.Value) string {
	if v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	if v = reflect.Indirect(v); !v.IsValid() {
		return ""
	}
	switch known := v.Interface().(type) {
	case time.Time:
		if known.IsZero() {
			return ""
		}
		return known.UTC().Format(time.RFC3339)
	case fmt.Stringer:
		return known.String()
	case bool:
		if known {
			return "yes"
		}
		return "no"
	}
	var parts []string
	switch v.Kind() {
	case reflect.Slice:
		for i := range v.Len() {
			parts = append(parts, cell(v.Index(i)))
		}
		return strings.Join(parts, ", ")
	case reflect.Struct:
		for _, c := range columns(v.Type()) {
			parts = append(parts, cmp.Or(cell(c.of(v)), "-"))
		}
		return strings.Join(parts, " ")
	}
	return fmt.Sprint(v.Interface())
}
