// Package layers holds the shape of the source: which folder may use which.
package layers

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/bailey-forge/bailey/"

// A folder imports only those after it.
var layers = []string{"test", "cmd", "web", "templates", "forge", "memory", "runs", "places", "jailer", "refs", "sandbox", "internal"}

func eachSource(t *testing.T, visit func(path, layer string, file *ast.File)) {
	t.Helper()
	root := os.DirFS("../..")
	err := fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if name := entry.Name(); entry.IsDir() && path != "." && (name == "node_modules" || strings.HasPrefix(name, ".")) {
			return fs.SkipDir
		}
		if !strings.HasSuffix(path, ".go") {
			return nil
		}
		source, err := fs.ReadFile(root, path)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, source, parser.SkipObjectResolution)
		if err == nil {
			layer, _, _ := strings.Cut(path, "/")
			visit(path, layer, file)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestImportsPointDown(t *testing.T) {
	eachSource(t, func(path, layer string, file *ast.File) {
		if !slices.Contains(layers, layer) {
			t.Errorf("%s is in no known layer", path)
		}
		for _, spec := range file.Imports {
			imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module)
			target, _, _ := strings.Cut(imported, "/")
			if ours && slices.Index(layers, target) < slices.Index(layers, layer) {
				t.Errorf("%s imports %s, which is above it", path, imported)
			}
		}
	})
}

func TestOnlyTheJailerCommitsTransactions(t *testing.T) {
	inJailer := 0
	eachSource(t, func(path, layer string, file *ast.File) {
		if layer == "refs" || layer == "test" || strings.HasSuffix(path, "_test.go") {
			return
		}
		for node := range ast.Preorder(file) {
			call, ok := node.(*ast.CallExpr)
			if !ok || len(call.Args) != 2 {
				continue
			}
			method, ok := call.Fun.(*ast.SelectorExpr)
			if !ok || method.Sel.Name != "Commit" || !namesRepo(method.X) {
				continue
			}
			if layer != "jailer" {
				t.Errorf("%s moves refs without the Jailer", path)
			}
			inJailer++
		}
	})
	if inJailer == 0 {
		t.Error("this test no longer recognises the call that it looks for")
	}
}

// A bare reverse proxy drops about one early answer in a thousand, which no other test would catch.
func TestEachProxyGoesThroughTheRelay(t *testing.T) {
	eachSource(t, func(path, layer string, file *ast.File) {
		imports := func(name string) bool {
			return slices.ContainsFunc(file.Imports, func(spec *ast.ImportSpec) bool { return spec.Path.Value == `"`+name+`"` })
		}
		if layer != "test" && file.Name.Name != "relay" && imports("net/http/httputil") && !imports(module+"internal/relay") {
			t.Errorf("%s has a proxy of its own", path)
		}
	})
}

func namesRepo(receiver ast.Expr) bool {
	if field, ok := receiver.(*ast.SelectorExpr); ok {
		receiver = field.Sel
	}
	name, ok := receiver.(*ast.Ident)
	return ok && slices.Contains([]string{"repo", "git"}, strings.ToLower(name.Name))
}
