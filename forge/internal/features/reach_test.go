package features

import (
	"reflect"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/memory"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs"
	"github.com/bailey-forge/bailey/runs/events"
	"golang.org/x/crypto/ssh"
)

// A feature reaches whatever the exported fields and methods of these lead to: every handler has a call,
// and several are lent a repository's runs, memory or events.
func TestACallLeadsOnlyToItsCallersSigner(t *testing.T) {
	seen := map[reflect.Type]bool{}
	var walk func(typ reflect.Type, path string)
	walk = func(typ reflect.Type, path string) {
		if path == "Call.Caller" {
			return
		}
		if typ.Implements(reflect.TypeFor[ssh.Signer]()) || typ == reflect.TypeFor[refs.Signer]() {
			t.Errorf("%s can sign; give it only to what signs, in its Config", path)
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
	walk(reflect.TypeFor[*runs.Manager](), "Manager")
	walk(reflect.TypeFor[*memory.Store](), "Store")
	walk(reflect.TypeFor[*events.Feed](), "Feed")
	if !seen[reflect.TypeFor[refs.Forge]()] {
		t.Error("this test no longer finds its way to the repository")
	}
}
