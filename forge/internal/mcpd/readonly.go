package mcpd

import (
	"slices"
	"strings"
)

// A client may call a read-only tool without asking its user, so an operation is one only if it is named here.
// Its permission cannot tell: a reader may `place mark`, and only an admin may `audit list`.
var (
	readOnlyVerbs      = []string{"list", "show", "diff", "changes", "log", "logs", "file", "files", "status"}
	readOnlyOperations = []string{
		"artifact get", "code archive", "code blame", "code commit", "code find", "code raw", "code refs", "code tree", "events", "forge key", "inbox",
		"memory brief", "memory recall", "memory related", "memory why", "place conflicts", "repo mirrors", "repo signers",
		"run events", "run output", "run reply", "run transcript", "run wait", "search", "usage", "whoami",
	}
)

// readOnly reports whether an operation changes nothing, whatever its input.
func readOnly(operation string) bool {
	_, verb, _ := strings.Cut(operation, " ")
	return slices.Contains(readOnlyVerbs, verb) || slices.Contains(readOnlyOperations, operation)
}
