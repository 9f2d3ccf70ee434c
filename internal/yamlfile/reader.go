// Package yamlfile reads a YAML file that a person wrote and a push brought: it takes the file
// however it was saved, bounds the work, and names every mistake with its line.
package yamlfile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml/ast"
)

const (
	maxMistakes = 50
	maxValues   = 10_000 // counted at each use, so aliases cannot multiply the work
	maxTextSize = 8 << 10
)

// Reader walks a YAML tree along a file's shape and collects mistakes instead of stopping at one.
// The shape has no recursion, so no alias can make the walk go deep.
type Reader struct {
	mistakes Mistakes
	anchors  map[string]ast.Node
	aliases  map[*ast.AliasNode]ast.Node
	values   int
}

// Value is a node, with the key and line to blame for it. Its node is nil when it is empty.
type Value struct {
	key  string
	line int
	node ast.Node
}

// Line is where the value or its key stands, from 1.
func (v Value) Line() int { return v.line }

// Fields says how to read each key of a mapping.
type Fields map[string]func(Value)

// Read hands the file's document to read, unless it holds nothing. what names it in messages.
func Read(saved []byte, what string, read func(*Reader, Value)) Mistakes {
	root, mistake := parseYAML(saved)
	if mistake != nil {
		return Mistakes{*mistake}
	}
	if root == nil {
		return nil
	}
	r := &Reader{anchors: map[string]ast.Node{}, aliases: map[*ast.AliasNode]ast.Node{}}
	ast.Walk(r, root)
	r.visit(what, lineOf(root), root, func(v Value) { read(r, v) })
	slices.SortStableFunc(r.mistakes, func(a, b Mistake) int { return cmp.Compare(a.Line, b.Line) })
	return r.mistakes
}

// Visit ties each alias to the latest anchor of its name.
func (r *Reader) Visit(node ast.Node) ast.Visitor {
	switch node := node.(type) {
	case *ast.AnchorNode:
		r.anchors[node.Name.GetToken().Value] = node.Value
	case *ast.AliasNode:
		r.aliases[node] = r.anchors[node.Value.GetToken().Value]
	}
	return r
}

// Fail records a mistake.
func (r *Reader) Fail(line int, format string, args ...any) {
	mistake := Mistake{line, fmt.Sprintf(format, args...)}
	if len(r.mistakes) < maxMistakes && !slices.Contains(r.mistakes, mistake) {
		r.mistakes = append(r.mistakes, mistake)
	}
}

// Refuse records a mistake whose message goes on from the value's key.
func (r *Reader) Refuse(v Value, format string, args ...any) {
	r.Fail(v.line, "%s %s", v.key, fmt.Sprintf(format, args...))
}

// visit hands the value behind a node to read, unless there is none to be had.
func (r *Reader) visit(key string, line int, node ast.Node, read func(Value)) {
	if r.values++; r.values > maxValues {
		if r.values == maxValues+1 {
			r.Fail(line, "the file holds more than %d values once its aliases are expanded", maxValues)
		}
		return
	}
	if anchor, ok := node.(*ast.AnchorNode); ok {
		node = anchor.Value
	}
	if alias, ok := node.(*ast.AliasNode); ok {
		if node = r.aliases[alias]; node == nil {
			r.Fail(line, `%s starts with *, which YAML reads as an alias; put a pattern in quotes, as in "*.pem"`, key)
			return
		}
	}
	if _, empty := node.(*ast.NullNode); empty {
		node = nil
	}
	read(Value{key, line, node})
}

// Mapping reads each key with its field, and returns the line of each key that it met.
// It returns nil for a value that is no mapping.
func (r *Reader) Mapping(v Value, known Fields) map[string]int {
	names := slices.Sorted(maps.Keys(known))
	seen := map[string]int{}
	if v.node == nil {
		return seen
	}
	mapping, ok := v.node.(*ast.MappingNode)
	if !ok {
		r.Refuse(v, `must hold "key: value" pairs, with a space after the colon; the keys are %s`, strings.Join(names, ", "))
		return nil
	}
	for _, pair := range mapping.Values {
		if r.values > maxValues || len(r.mistakes) == maxMistakes {
			break
		}
		typed, line := pair.Key.GetToken().Value, lineOf(pair.Key)
		key := strings.ToLower(typed)
		switch read := known[key]; {
		case read == nil:
			r.values++
			r.Fail(line, `unknown key "%s" in %s; %s`, Redact(typed), v.key, Suggest(key, names))
		case seen[key] != 0:
			r.Fail(line, "duplicate key %s; it is already on line %d", key, seen[key])
		default:
			seen[key] = line
			r.visit(key, line, pair.Value, read)
		}
	}
	return seen
}

// Pairs reads a mapping whose keys the author chooses. Its values are scalars, which may be empty and keep their spaces.
func (r *Reader) Pairs(v Value, read func(line int, key, value string)) {
	mapping, ok := v.node.(*ast.MappingNode)
	if !ok {
		if v.node != nil {
			r.Refuse(v, `must hold "NAME: value" pairs, with a space after the colon`)
		}
		return
	}
	seen := map[string]int{}
	for _, pair := range mapping.Values {
		key, line := pair.Key.GetToken().Value, lineOf(pair.Key)
		if seen[key] != 0 {
			r.Fail(line, "duplicate key %s; it is already on line %d", Redact(key), seen[key])
			continue
		}
		seen[key] = line
		r.visit(Redact(key), line, pair.Value, func(value Value) {
			if typed, ok := r.scalar(value); ok {
				read(line, key, typed)
			}
		})
	}
}

// Suggest says which of the known words to use in place of the typed one.
func Suggest(typed string, known []string) string {
	if word := nearest(typed, known); word != "" {
		return "did you mean " + word + "?"
	}
	return "use one of " + strings.Join(known, ", ")
}

// ListUpTo is [Reader.List] for at most limit items. items is their name in the refusal, such as "checks".
func (r *Reader) ListUpTo(limit int, list Value, item, items string, read func(Value)) {
	count := 0
	r.List(list, item, func(v Value) {
		if count++; count > limit {
			r.Refuse(list, "holds more than %d %s", limit, items)
			return
		}
		read(v)
	})
}

// List reads each item. A lone value counts as a list of one.
func (r *Reader) List(v Value, item string, read func(Value)) {
	switch node := v.node.(type) {
	case nil:
	case *ast.SequenceNode:
		for _, entry := range node.Values {
			r.visit(item, lineOf(entry), entry, read)
		}
	case *ast.MappingNode:
		r.Refuse(v, `must be a list; start each item with "- "`)
	default:
		read(Value{item, v.line, node})
	}
}

// scalar returns a value as it was typed, so that 1.10 and no stay words.
func (r *Reader) scalar(v Value) (typed string, ok bool) {
	switch node := v.node.(type) {
	case nil:
	case *ast.LiteralNode:
		typed = node.Value.Value
	case *ast.MappingNode, *ast.SequenceNode, *ast.AliasNode, *ast.AnchorNode:
		r.Refuse(v, "must be a single value; %s", quoteHint)
		return "", false
	default:
		typed = node.GetToken().Value
	}
	if len(strings.TrimSpace(typed)) > maxTextSize {
		r.Refuse(v, "is longer than %d bytes", maxTextSize)
		return "", false
	}
	return typed, true
}

// text returns a scalar that is not empty, without the space around it.
func (r *Reader) text(v Value) (string, bool) {
	typed, ok := r.scalar(v)
	if typed = strings.TrimSpace(typed); ok && typed == "" {
		r.Refuse(v, "is empty; give it a value or remove it")
	}
	return typed, typed != ""
}

// Into returns a field that stores what parse makes of a scalar. An error's text goes on from the key.
func Into[T any](r *Reader, target *T, parse func(string) (T, error)) func(Value) {
	return func(v Value) {
		typed, ok := r.text(v)
		if !ok {
			return
		}
		parsed, err := parse(typed)
		if err != nil {
			r.Refuse(v, "%v", err)
			return
		}
		*target = parsed
	}
}

// Each is [Into] for a list, where an item may stand for several results.
func Each[S ~[]T, T any](r *Reader, target *S, parse func(string) (S, error)) func(Value) {
	return func(v Value) {
		r.List(v, "an item of "+v.key, func(item Value) {
			var parsed S
			Into(r, &parsed, parse)(item)
			*target = append(*target, parsed...)
		})
	}
}

// Require refuses a mapping that lacks one of the keys.
func (r *Reader) Require(v Value, seen map[string]int, keys ...string) {
	for _, key := range keys {
		if seen != nil && seen[key] == 0 {
			r.Refuse(v, "needs a %s key", key)
		}
	}
}

// UniqueName reads a name that is not yet in taken, which gives the line of each.
func (r *Reader) UniqueName(name *string, taken map[string]int, parse func(string) (string, error)) func(Value) {
	return func(v Value) {
		Into(r, name, parse)(v)
		if key := strings.ToLower(*name); taken[key] != 0 {
			r.Fail(v.line, "duplicate name; it is already used on line %d", taken[key])
		} else if key != "" {
			taken[key] = v.line
		}
	}
}

// NotEmpty refuses a filter without items, which could mean everything or nothing.
func (r *Reader) NotEmpty(read func(Value)) func(Value) {
	return func(v Value) {
		if list, ok := v.node.(*ast.SequenceNode); v.node == nil || (ok && len(list.Values) == 0) {
			r.Refuse(v, "is empty; list some, or remove the key to match all")
			return
		}
		read(v)
	}
}

// AsTyped is the parser of any text.
func AsTyped(s string) (string, error) { return s, nil }

// Version is the parser of a file's version key.
func Version(known int) func(string) (int, error) {
	return func(s string) (int, error) {
		if s != strconv.Itoa(known) {
			return 0, fmt.Errorf("must be %d; a newer format needs a newer Bailey", known)
		}
		return known, nil
	}
}

// Failed reports whether there is a mistake already, which may be why a value is missing.
func (r *Reader) Failed() bool { return len(r.mistakes) > 0 }
