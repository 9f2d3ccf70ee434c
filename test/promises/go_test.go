package promises

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/rig"
)

const module = "github.com/bailey-forge/bailey/"

func TestExportedNames(t *testing.T) {
	t.Parallel()
	compiled := map[string]string{}
	for line := range strings.Lines(rig.Run(t, exec.Command("go", "list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}", module+"cmd/bailey")).OK()) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		compiled[path] = file
	}
	packages := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(compiled[path]) })
	var offered []string
	for path := range compiled {
		folder, ours := strings.CutPrefix(path, module)
		if !ours || strings.Contains(folder, "internal/") || strings.HasPrefix(folder, "cmd/") {
			continue
		}
		pkg, err := packages.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range pkg.Scope().Names() {
			if token.IsExported(name) {
				offered = append(offered, describe(folder+"."+name, pkg.Scope().Lookup(name))...)
			}
		}
	}
	keep(t, "go.txt", offered)
}

// describe gives each field and method a line of its own, since adding one breaks nothing.
func describe(name string, o types.Object) []string {
	if _, isType := o.(*types.TypeName); !isType {
		return []string{name + " " + spell(o.Type())}
	}
	lines := []string{name + " type " + spell(o.Type().Underlying())}
	if fields, ok := o.Type().Underlying().(*types.Struct); ok {
		lines[0] = name + " type struct"
		for field := range fields.Fields() {
			if field.Exported() {
				lines = append(lines, name+"."+field.Name()+" "+spell(field.Type()))
			}
		}
	}
	for method := range types.NewMethodSet(types.NewPointer(o.Type())).Methods() {
		if method.Obj().Exported() {
			lines = append(lines, name+"."+method.Obj().Name()+" "+spell(method.Type()))
		}
	}
	return lines
}

// spell leaves out the names of a function's parameters, which may change.
func spell(t types.Type) string {
	signature, isFunc := t.(*types.Signature)
	if !isFunc {
		return types.TypeString(t, (*types.Package).Name)
	}
	list := func(tuple *types.Tuple) string {
		var spelled []string
		for v := range tuple.Variables() {
			spelled = append(spelled, spell(v.Type()))
		}
		return strings.Join(spelled, ", ")
	}
	params := list(signature.Params())
	if signature.Variadic() {
		params += "..."
	}
	return strings.TrimSuffix(fmt.Sprintf("func(%s) (%s)", params, list(signature.Results())), " ()")
}
