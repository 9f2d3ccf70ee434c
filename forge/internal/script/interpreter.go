package script

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/dop251/goja"
)

// interpreterArg makes the binary an interpreter. That gives no rights: it only talks on its standard streams.
const interpreterArg = "--script-interpreter"

func init() {
	if len(os.Args) != 2 || os.Args[1] != interpreterArg {
		return
	}
	debug.SetMemoryLimit(MaxMemory * 3 / 4) // so that garbage alone does not reach the limit
	if interpret(os.Stdin, os.Stdout) != nil {
		os.Exit(1)
	}
	os.Exit(0)
}

type interpreter struct {
	vm               *goja.Runtime
	in               *json.Decoder
	out              *json.Encoder
	parse, stringify goja.Callable
	unhandled        []*goja.Promise // that were rejected, oldest first
}

func interpret(in io.Reader, out io.Writer) error {
	i := &interpreter{vm: goja.New(), in: json.NewDecoder(in), out: json.NewEncoder(out)}
	i.out.SetEscapeHTML(false)
	i.vm.SetMaxCallStackSize(maxStack)
	i.vm.SetPromiseRejectionTracker(i.track)
	builtin := i.vm.Get("JSON").ToObject(i.vm)
	i.parse, _ = goja.AssertFunction(builtin.Get("parse"))
	i.stringify, _ = goja.AssertFunction(builtin.Get("stringify"))
	var program Program
	if err := i.in.Decode(&program); err != nil {
		return err
	}
	if err := i.define(program.Methods); err != nil {
		return err
	}
	result, err := i.run(program.Code)
	if errors.As(err, new(*goja.StackOverflowError)) {
		err = fmt.Errorf("functions call each other more than %d deep", maxStack)
	}
	if err != nil {
		return i.out.Encode(request{Failure: err.Error()})
	}
	return i.out.Encode(request{Value: result})
}

func (i *interpreter) track(promise *goja.Promise, what goja.PromiseRejectionOperation) {
	if what == goja.PromiseRejectionReject {
		i.unhandled = append(i.unhandled, promise)
	} else if at := slices.Index(i.unhandled, promise); at >= 0 {
		i.unhandled = slices.Delete(i.unhandled, at, at+1)
	}
}

// define makes the object bailey, and a console that shows nothing, since programs log out of habit.
func (i *interpreter) define(methods map[string]string) (err error) {
	bailey, console := i.vm.NewObject(), i.vm.NewObject()
	// Sorted, a function comes before those that hang from it.
	for _, method := range slices.Sorted(maps.Keys(methods)) {
		parent, path := bailey, strings.Split(method, ".")
		for _, group := range path[:len(path)-1] {
			if parent.Get(group) == nil {
				err = errors.Join(err, parent.Set(group, i.vm.NewObject()))
			}
			parent = parent.Get(group).ToObject(i.vm)
		}
		err = errors.Join(err, parent.Set(path[len(path)-1], i.function(methods[method])))
	}
	for _, level := range []string{"debug", "log", "info", "warn", "error"} {
		err = errors.Join(err, console.Set(level, func() {}))
	}
	return errors.Join(err, i.vm.Set("bailey", bailey), i.vm.Set("console", console))
}

func (i *interpreter) function(operation string) goja.Value {
	function := i.vm.ToValue(func(input goja.Value) (goja.Value, error) { return i.call(operation, input) }).ToObject(i.vm)
	_ = function.DefineDataProperty("name", i.vm.ToValue(operation), goja.FLAG_FALSE, goja.FLAG_TRUE, goja.FLAG_FALSE) // for stack traces
	return function
}

func (i *interpreter) call(operation string, input goja.Value) (goja.Value, error) {
	encoded, err := i.encode(input)
	if err != nil {
		return nil, err
	}
	if err := i.out.Encode(request{Operation: operation, Value: encoded}); err != nil {
		return nil, err
	}
	var r reply
	if err := i.in.Decode(&r); err != nil {
		return nil, err
	}
	if r.Problem == nil {
		return i.parse(goja.Undefined(), i.vm.ToValue(string(r.Output)))
	}
	thrown, err := i.vm.New(i.vm.Get("Error"), i.vm.ToValue(operation+": "+r.Problem.Message))
	if err != nil {
		return nil, err
	}
	if err := errors.Join(thrown.Set("kind", r.Problem.Kind), thrown.Set("hint", r.Problem.Hint)); err != nil {
		return nil, err
	}
	panic(thrown) // how goja throws
}

func (i *interpreter) encode(value goja.Value) (json.RawMessage, error) {
	if value == nil {
		return nil, nil
	}
	encoded, err := i.stringify(goja.Undefined(), value)
	if err != nil || goja.IsUndefined(encoded) {
		return nil, err
	}
	return json.RawMessage(encoded.String()), nil
}

// run takes code in the forms that models write: an expression, a function, or a function's body.
// Each wrapper opens on the code's first line, so that errors have the right line numbers.
func (i *interpreter) run(code string) (json.RawMessage, error) {
	compiled, err := goja.Compile("program", "(async () => ("+
		strings.TrimRight(code, "; \t\r\n")+"\n))().then(v => typeof v == 'function' ? v() : v)", false)
	if err != nil {
		if compiled, err = goja.Compile("program", "(async () => {"+code+"\n})()", false); err != nil {
			return nil, err
		}
	}
	value, err := i.vm.RunProgram(compiled)
	if err != nil {
		return nil, err
	}
	promise, ok := value.Export().(*goja.Promise)
	switch {
	case !ok:
		return nil, errors.New("its brackets do not match")
	case promise.State() == goja.PromiseStateRejected:
		return nil, errors.New(i.describe(promise.Result()))
	case len(i.unhandled) > 0: // as in an async callback of forEach
		return nil, errors.New("nothing handled a rejected promise: " + i.describe(i.unhandled[0].Result()))
	case promise.State() == goja.PromiseStatePending:
		return nil, errors.New("it waits for a promise that nothing will settle")
	}
	return i.encode(promise.Result())
}

// describe says what was thrown, and where.
func (i *interpreter) describe(thrown goja.Value) string {
	text := "it threw a value that is not an Error"
	_ = i.vm.Try(func() { // even turning a value into text can throw
		text = "it threw " + thrown.String()
		object := thrown.ToObject(i.vm)
		if stack := object.Get("stack"); stack != nil {
			text = strings.TrimSpace(stack.String())
		}
		if hint := object.Get("hint"); hint != nil {
			text += "\nhint: " + hint.String()
		}
	})
	return text
}
