package features

import (
	"reflect"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/refs"
	"golang.org/x/crypto/ssh"
)

// Every handler has a call, so whatever its exported fields and methods lead to is something that every handler has.
func TestNoPrivateKeyIsReachableFromACall(t *testing.T) {
	seen := map[reflect.Type]bool{}
	var walk func(typ reflect.Type, path string)
	walk = func(typ reflect.Type, path string) {
		if typ.Implements(reflect.TypeFor[ssh.Signer]()) {
			t.Errorf("%s is a private key; give it only to what signs, in its Config", path)
		}
		if seen[typ] || typ.PkgPath() != "" && !strings.HasPrefix(typ.PkgPath(), "github.com/bailey-forge/") {
			return
		}
		seen[typ] = true
		for method := range typ.Methods() {
			walk(method.Type, path+"."+method.Name)
		}
		switch typ.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map, reflect.Chan:
			walk(typ.Elem(), path)
		case reflect.Func:
			for result := range typ.Outs() {
				walk(result, path+"()")
			}
		case reflect.Struct:
			for field := range typ.Fields() {
				if field.IsExported() || field.Anonymous {
					walk(field.Type, path+"."+field.Name)
				}
			}
		}
	}
	walk(reflect.TypeFor[*host.Call](), "Call")
	if !seen[reflect.TypeFor[refs.Forge]()] {
		t.Error("this test no longer finds its way to the repository")
	}
}
