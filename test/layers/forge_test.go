package layers

import (
	"go/ast"
	"go/types"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"
)

const (
	forgeInternal = "forge/internal/"
	features      = forgeInternal + "features/"
)

// The middle of the forge. A package here imports only those after it, and none of them imports a transport.
var middle = []string{"features", "view", "ops", "host", "access", "accounts"}

// transports prove who calls, and carry the call to the table of operations.
var transports = []string{"dispatch", "cmdline", "githttp", "gitservice", "httpapi", "httpd", "lfsapi", "mcpd", "previewhttp", "sshcmd", "sshd", "sso"}

// under gives the first folder of name below a prefix, or "" if it is not below that.
func under(prefix, name string) string {
	rest, ok := strings.CutPrefix(name, prefix)
	if !ok {
		return ""
	}
	first, _, _ := strings.Cut(rest, "/")
	return first
}

func eachImport(t *testing.T, visit func(source, imported string)) {
	t.Helper()
	eachSource(t, func(source, _ string, file *ast.File) {
		for _, spec := range file.Imports {
			if imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module); ours {
				visit(source, imported)
			}
		}
	})
}

func TestTheMiddleOfTheForgeImportsDownwards(t *testing.T) {
	eachImport(t, func(source, imported string) {
		from, target := slices.Index(middle, under(forgeInternal, source)), under(forgeInternal, imported)
		if to := slices.Index(middle, target); from >= 0 && (to >= 0 && to < from || slices.Contains(transports, target)) {
			t.Errorf("%s imports %s, which is above it", source, imported)
		}
	})
}

func TestAFeatureImportsNoOther(t *testing.T) {
	eachImport(t, func(source, imported string) {
		from, to := under(features, path.Dir(source)), under(features, imported)
		if from != "" && to != "" && from != to {
			t.Errorf("%s imports %s; give it what it needs in its Config, in features.go", source, imported)
		}
	})
}

// The whole store would give a feature every table, the signing keys among them.
func TestAFeatureIsGivenOnlyItsTables(t *testing.T) {
	eachSource(t, func(source, _ string, file *ast.File) {
		if under(features, path.Dir(source)) == "" {
			return
		}
		for node := range ast.Preorder(file) {
			if selector, ok := node.(*ast.SelectorExpr); ok && selector.Sel.Name == "Store" {
				if from, ok := selector.X.(*ast.Ident); ok && from.Name == "accounts" {
					t.Errorf("%s uses accounts.Store; take only the stores in it that the feature needs", source)
				}
			}
		}
	})
}

// signs lists the features that write in the name of someone who is not calling, with the types that let them.
// The whole host is one, since it can begin a call as anyone.
var signs = map[string][]string{
	"federation": {"ssh.Signer", "host.Host"},
	"memory":     {"refs.Signer"},
	"mirrors":    {"ssh.Signer"}, // deploy keys, which sign no record
	"purge":      {"ssh.Signer", "accounts.SigningKeyStore"},
	"runs":       {"host.Host", "refs.Signer", "identity.Keyring"},
	"triggers":   {"refs.Signer", "identity.Keyring"},
}

func TestOnlyAFeatureThatSignsIsGivenSigners(t *testing.T) {
	canSign := []string{"ssh.Signer", "refs.Signer", "identity.Keyring", "identity.Principal", "accounts.SigningKeyStore", "host.Keys", "host.Host"}
	given := map[string][]string{}
	eachSource(t, func(source, _ string, file *ast.File) {
		feature, ok := strings.CutPrefix(path.Dir(source), features)
		if !ok || strings.Contains(feature, "/") {
			return
		}
		for node := range ast.Preorder(file) {
			config, ok := node.(*ast.TypeSpec)
			if !ok || config.Name.Name != "Config" {
				continue
			}
			for part := range ast.Preorder(config.Type) {
				if named, ok := part.(*ast.SelectorExpr); ok && slices.Contains(canSign, types.ExprString(named)) {
					given[feature] = append(given[feature], types.ExprString(named))
				}
			}
		}
	})
	if !reflect.DeepEqual(given, signs) {
		t.Errorf("features are given\n%v, want\n%v\na handler signs as its caller, with Call.Caller, and learns of others from the Directory", given, signs)
	}
}
