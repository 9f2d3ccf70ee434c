package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
)

const (
	maxMistakes = 50
	maxValues   = 10_000 // counted at each use, so aliases cannot multiply the work
	maxTextSize = 8 << 10
)

// reader walks a YAML tree along the policy's shape and collects mistakes instead of stopping at one.
// The shape has no recursion, so no alias can make the walk go deep.
type reader struct {
	mistakes Mistakes
	anchors  map[string]ast.Node
	aliases  map[*ast.AliasNode]ast.Node
	values   int
}

// value is a node, with the key and line to blame for it. Its node is nil when it is empty.
type value struct {
	key  string
	line int
	node ast.Node
}

// fields says how to read each key of a mapping.
type fields map[string]func(value)

func newReader(root ast.Node) *reader {
	r := &reader{anchors: map[string]ast.Node{}, aliases: map[*ast.AliasNode]ast.Node{}}
	ast.Walk(r, root)
	return r
}

// Visit ties each alias to the latest anchor of its name.
func (r *reader) Visit(node ast.Node) ast.Visitor {
	switch node := node.(type) {
	case *ast.AnchorNode:
		r.anchors[node.Name.GetToken().Value] = node.Value
	case *ast.AliasNode:
		r.aliases[node] = r.anchors[node.Value.GetToken().Value]
	}
	return r
}

func (r *reader) fail(line int, format string, args ...any) {
	mistake := Mistake{line, fmt.Sprintf(format, args...)}
	if len(r.mistakes) < maxMistakes && !slices.Contains(r.mistakes, mistake) {
		r.mistakes = append(r.mistakes, mistake)
	}
}

// refuse records a mistake whose message goes on from the value's key.
func (r *reader) refuse(v value, format string, args ...any) {
	r.fail(v.line, "%s %s", v.key, fmt.Sprintf(format, args...))
}

// visit hands the value behind a node to read, unless there is none to be had.
func (r *reader) visit(key string, line int, node ast.Node, read func(value)) {
	if r.values++; r.values > maxValues {
		if r.values == maxValues+1 {
			r.fail(line, "the file holds more than %d values once its aliases are expanded", maxValues)
		}
		return
	}
	if anchor, ok := node.(*ast.AnchorNode); ok {
		node = anchor.Value
	}
	if alias, ok := node.(*ast.AliasNode); ok {
		if node = r.aliases[alias]; node == nil {
			r.fail(line, `%s starts with *, which YAML reads as an alias; put a pattern in quotes, as in "*.pem"`, key)
			return
		}
	}
	if _, empty := node.(*ast.NullNode); empty {
		node = nil
	}
	read(value{key, line, node})
}

// mapping reads each key with its field, and returns the line of each key that it met.
// It returns nil for a value that is no mapping.
func (r *reader) mapping(v value, known fields) map[string]int {
	names := slices.Sorted(maps.Keys(known))
	seen := map[string]int{}
	if v.node == nil {
		return seen
	}
	mapping, ok := v.node.(*ast.MappingNode)
	if !ok {
		r.refuse(v, `must hold "key: value" pairs, with a space after the colon; the keys are %s`, strings.Join(names, ", "))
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
			r.fail(line, `unknown key "%s" in %s; %s`, redact(typed), v.key, suggest(key, names))
		case seen[key] != 0:
			r.fail(line, "duplicate key %s; it is already on line %d", key, seen[key])
		default:
			seen[key] = line
			r.visit(key, line, pair.Value, read)
		}
	}
	return seen
}

func suggest(typed string, known []string) string {
	if word := nearest(typed, known); word != "" {
		return "did you mean " + word + "?"
	}
	return "use one of " + strings.Join(known, ", ")
}

// list reads each item. A lone value counts as a list of one.
func (r *reader) list(v value, item string, read func(value)) {
	switch node := v.node.(type) {
	case nil:
	case *ast.SequenceNode:
		for _, entry := range node.Values {
			r.visit(item, lineOf(entry), entry, read)
		}
	case *ast.MappingNode:
		r.refuse(v, `must be a list; start each item with "- "`)
	default:
		read(value{item, v.line, node})
	}
}

// text returns a scalar as it was typed, so that 1.10 and no stay words.
func (r *reader) text(v value) (string, bool) {
	var typed string
	switch node := v.node.(type) {
	case nil:
	case *ast.LiteralNode:
		typed = node.Value.Value
	case *ast.MappingNode, *ast.SequenceNode, *ast.AliasNode, *ast.AnchorNode:
		r.refuse(v, "must be a single value; %s", quoteHint)
		return "", false
	default:
		typed = node.GetToken().Value
	}
	switch typed = strings.TrimSpace(typed); {
	case typed == "":
		r.refuse(v, "is empty; give it a value or remove it")
	case len(typed) > maxTextSize:
		r.refuse(v, "is longer than %d bytes", maxTextSize)
	default:
		return typed, true
	}
	return "", false
}

// into returns a field that stores what parse makes of a scalar. An error's text goes on from the key.
func into[T any](r *reader, target *T, parse func(string) (T, error)) func(value) {
	return func(v value) {
		typed, ok := r.text(v)
		if !ok {
			return
		}
		parsed, err := parse(typed)
		if err != nil {
			r.refuse(v, "%v", err)
			return
		}
		*target = parsed
	}
}

// each is [into] for a list, where an item may stand for several results.
func each[S ~[]T, T any](r *reader, target *S, parse func(string) (S, error)) func(value) {
	return func(v value) {
		r.list(v, "an item of "+v.key, func(item value) {
			var parsed S
			into(r, &parsed, parse)(item)
			*target = append(*target, parsed...)
		})
	}
}
