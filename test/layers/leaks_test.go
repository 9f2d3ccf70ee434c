package layers

import (
	"go/ast"
	"path"
	"regexp"
	"strings"
	"testing"
)

// opener matches the imports through which a package can come to hold a goroutine, a child or a descriptor.
var opener = regexp.MustCompile(`^"(os|os/exec|syscall|net|net/http|net/http/httptest|database/sql|.*/(errgroup|refs|rig|gittest))"$`)

func TestWhatCanLeakIsCheckedForLeaks(t *testing.T) {
	tested, canLeak, checked := map[string]bool{}, map[string]bool{}, map[string]bool{}
	eachSource(t, func(name, _ string, file *ast.File) {
		dir := path.Dir(name)
		tested[dir] = tested[dir] || strings.HasSuffix(name, "_test.go")
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.GoStmt:
				canLeak[dir] = true
			case *ast.ImportSpec:
				canLeak[dir] = canLeak[dir] || opener.MatchString(node.Path.Value)
			case *ast.SelectorExpr:
				from, _ := node.X.(*ast.Ident)
				checked[dir] = checked[dir] || node.Sel.Name == "Main" && from != nil && (from.Name == "proof" || from.Name == "chrome")
			}
		}
	})
	for dir := range tested {
		if tested[dir] && canLeak[dir] && !checked[dir] {
			t.Errorf("the tests of %s need a TestMain that calls proof.Main", dir)
		}
	}
}
