// Package command turns a table of typed operations into a command line.
//
// An operation is declared once, as a [Spec]: a name, an input struct, an output type and the
// permission that it needs. Parsing, help, validation and printing all derive from that, and every
// transport runs it through [Table.Call], so none can skip the guard. The package knows no
// operation and no permission: C is the forge's context for one call, N its description of a need.
//
// Tags on the input's fields say how each is given. Embedded structs are flattened.
//
//	json:"repo"       its key in JSON
//	arg:"REPO"        a positional word, in field order; required unless optional:"true"
//	flag:"state"      a flag, shown with value:"STATE"; optional unless required:"true"
//	rest:"COMMAND"    the words after --; optional unless required:"true"
//	stdin:"true"      all of standard input
//	help:"…"          one line of help
//	default:"open"    stands in for the zero value
//	positive:"true"   refuses a typed 0, which would count as not given
//	enum:"open,all"   the values allowed, in any letter case
//	words:"true"      takes the surplus words that follow it, since ssh drops a user's quotes
//	file:"true"       the local client replaces a path by that file's content
//	large:"true"      with file, that content may be as long as standard input
//
// A field is a string, a bool, an int that is not negative, a []string or a [Duration].
// Its zero value means that it was not given.
package command

import (
	"context"
	"fmt"
	"reflect"
	"slices"
)

// Spec declares one operation.
type Spec[C, N, In, Out any] struct {
	Name             string // one or more words: "whoami", "place list"
	Summary, Details string // one line for lists, and optional paragraphs for its own help
	Needs            N
	Ranking          bool                                               // its list is the best few by nature, so a full one is not cut
	Waits            bool                                               // it may wait long for other work
	Run              func(c C, ctx context.Context, in In) (Out, error) // a method expression fits
	Print            func(w *Printer, out Out)                          // plain output; derived from Out when nil
}

// Signature is what can be known of an operation without running it.
type Signature struct {
	Name, Summary, Details string
	Params                 []Param
	Input, Output          reflect.Type
	Ranking, Waits         bool // as in [Spec]

	localArgs string // stands in for Params in a command that a client runs itself
}

// Op is a [Spec] with its input and output types erased, so that a table can hold it.
type Op[C, N any] struct {
	Signature
	Needs N

	run   func(c C, ctx context.Context, in any) (any, error)
	print func(w *Printer, out any)
}

// Define makes an operation. It panics on a mistake in the input's tags.
func Define[C, N, In, Out any](spec Spec[C, N, In, Out]) Op[C, N] {
	params, err := paramsOf(reflect.TypeFor[In]())
	if err != nil {
		panic(fmt.Sprintf("command %q: %v", spec.Name, err))
	}
	op := Op[C, N]{
		Signature: Signature{
			Name: spec.Name, Summary: spec.Summary, Details: spec.Details, Params: params,
			Input: reflect.TypeFor[In](), Output: reflect.TypeFor[Out](), Ranking: spec.Ranking, Waits: spec.Waits,
		},
		Needs: spec.Needs,
		run:   func(c C, ctx context.Context, in any) (any, error) { return spec.Run(c, ctx, *in.(*In)) },
		print: (*Printer).value,
	}
	if spec.Print != nil {
		op.print = func(w *Printer, out any) {
			typed, _ := out.(Out) // fails only for a nil interface, which is then the right value
			spec.Print(w, typed)
		}
	}
	return op
}

// Guard decides whether a call may run. in points to the validated input.
type Guard[C, N any] func(c C, ctx context.Context, needs N, in any) error

// Table holds the operations and the guard that stands before them. It is safe for concurrent use.
type Table[C, N any] struct {
	guard   Guard[C, N]
	ops     []Op[C, N]
	grammar grammar
}

// NewTable lists ops in the order that help shows them. It panics when two share a name.
func NewTable[C, N any](guard Guard[C, N], ops ...Op[C, N]) *Table[C, N] {
	t := &Table[C, N]{guard: guard}
	for _, op := range ops {
		if _, taken := t.Lookup(op.Name); taken {
			panic(fmt.Sprintf("command %q is defined twice", op.Name))
		}
		t.ops = append(t.ops, op)
		t.grammar = append(t.grammar, op.Signature)
	}
	return t
}

// Ops returns every operation.
func (t *Table[C, N]) Ops() []Op[C, N] { return slices.Clone(t.ops) }

// Lookup finds an operation by its whole name.
func (t *Table[C, N]) Lookup(name string) (Op[C, N], bool) {
	for _, op := range t.ops {
		if op.Name == name {
			return op, true
		}
	}
	return Op[C, N]{}, false
}

// Call fills in defaults, validates, asks the guard and runs the operation.
// in is the operation's input or a pointer to it, and is not changed; nil is the empty input.
func (t *Table[C, N]) Call(ctx context.Context, c C, name string, in any) (any, error) {
	return t.call(ctx, c, name, in, false)
}

// Answer is [Table.Call] for an interface that has no links to further pages, and so warns of a full list.
func (t *Table[C, N]) Answer(ctx context.Context, c C, name string, in any) (any, error) {
	return t.call(ctx, c, name, in, true)
}

func (t *Table[C, N]) call(ctx context.Context, c C, name string, in any, warn bool) (any, error) {
	op, ok := t.Lookup(name)
	if !ok {
		return nil, t.grammar.unknown([]string{name})
	}
	input := reflect.New(op.Input)
	if given := reflect.Indirect(reflect.ValueOf(in)); given.IsValid() {
		if given.Type() != op.Input {
			return nil, fmt.Errorf("%s takes a %v, not a %T", name, op.Input, in)
		}
		input.Elem().Set(given)
	}
	for _, p := range op.Params {
		if err := p.settle(input.Elem().FieldByIndex(p.index)); err != nil {
			return nil, op.withUsage(err)
		}
	}
	if err := t.guard(c, ctx, op.Needs, input.Interface()); err != nil {
		return nil, err
	}
	out, err := op.run(c, ctx, input.Interface())
	if err == nil && warn {
		op.warnIfFull(ctx, input.Interface(), out)
	}
	return out, err
}
