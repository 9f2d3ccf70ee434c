package layers

import (
	"go/ast"
	"path"
	"strings"
	"testing"
)

// maxMethods leaves a little room above the aim, which is about 40.
const maxMethods = 45

// declared is a type of this module, under a key such as "refs.Repo".
type declared struct {
	methods  []string
	embedded []string // keys
}

// typeKey resolves a receiver or an embedded field. A type of another module gets a key that nothing declares.
func typeKey(dir string, file *ast.File, expr ast.Expr) string {
	switch expr := expr.(type) {
	case *ast.Ident:
		return dir + "." + expr.Name
	case *ast.StarExpr:
		return typeKey(dir, file, expr.X)
	case *ast.IndexExpr:
		return typeKey(dir, file, expr.X)
	case *ast.IndexListExpr:
		return typeKey(dir, file, expr.X)
	case *ast.SelectorExpr:
		for _, spec := range file.Imports {
			imported := strings.Trim(spec.Path.Value, `"`)
			name := path.Base(imported)
			if spec.Name != nil {
				name = spec.Name.Name
			}
			if from, ok := expr.X.(*ast.Ident); ok && from.Name == name {
				return strings.TrimPrefix(imported, module) + "." + expr.Sel.Name
			}
		}
	}
	return ""
}

func readTypes(t *testing.T) map[string]*declared {
	types := map[string]*declared{}
	of := func(key string) *declared {
		if types[key] == nil {
			types[key] = &declared{}
		}
		return types[key]
	}
	eachSource(t, func(source, layer string, file *ast.File) {
		if layer == "test" || strings.HasSuffix(source, "_test.go") {
			return
		}
		dir := path.Dir(source)
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.FuncDecl:
				if node.Recv != nil {
					receiver := of(typeKey(dir, file, node.Recv.List[0].Type))
					receiver.methods = append(receiver.methods, node.Name.Name)
				}
			case *ast.TypeSpec:
				if structure, ok := node.Type.(*ast.StructType); ok {
					outer := of(dir + "." + node.Name.Name)
					for _, field := range structure.Fields.List {
						if field.Names == nil {
							outer.embedded = append(outer.embedded, typeKey(dir, file, field.Type))
						}
					}
				}
			}
		}
	})
	return types
}

// A type with more methods has more than one job. Those of embedded types count, as far as its own package can call them.
func TestNoTypeHasTooManyMethods(t *testing.T) {
	types := readTypes(t)
	if len(types["refs.Repo"].methods) == 0 {
		t.Fatal("this test no longer finds methods")
	}
	packageOf := func(key string) string { return strings.TrimSuffix(key, path.Ext(key)) }
	for key := range types {
		methods, seen := map[string]bool{}, map[string]bool{}
		for todo := []string{key}; len(todo) > 0; todo = todo[1:] {
			part := todo[0]
			if seen[part] || types[part] == nil {
				continue
			}
			seen[part] = true
			todo = append(todo, types[part].embedded...)
			for _, name := range types[part].methods {
				if ast.IsExported(name) || packageOf(part) == packageOf(key) {
					methods[name] = true
				}
			}
		}
		if len(methods) > maxMethods {
			t.Errorf("%s has %d methods; split it by job, into types of at most %d", key, len(methods), maxMethods)
		}
	}
}
