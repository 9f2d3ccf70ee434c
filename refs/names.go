package refs

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/refs/object"
)

// The places where refs live.
const (
	Heads = "refs/heads/"
	Tags  = "refs/tags/"
	Notes = "refs/notes/"
	// Hidden refs are written only by the forge, and advertised only to a client that asks for them.
	Hidden = "refs/bailey/"

	LedgerRef  = Hidden + "ledger"
	signersRef = Hidden + "signers"
)

// maxNameLength leaves room for git's ".lock" within a file name of 255 bytes.
const maxNameLength = 250

// CheckName refuses what git-check-ref-format(1) refuses, and names that could mislead a reader.
// The error does not repeat the name, which nobody has checked for secrets yet.
func CheckName(ref string) error {
	if problem := nameProblem(ref); problem != "" {
		return fault.New(fault.Invalid, "bad ref name: %s", problem).Hint("choose a name such as fix-login or feature/search")
	}
	return nil
}

func nameProblem(ref string) string {
	branch, isBranch := strings.CutPrefix(ref, Heads)
	_, notHash := object.ParseID(branch)
	switch {
	case len(ref) > maxNameLength:
		return fmt.Sprintf("it is longer than the limit of %d bytes", maxNameLength)
	case !utf8.ValidString(ref) || text.Line(ref) != ref:
		return "it holds a control character, or is not UTF-8"
	case !strings.HasPrefix(ref, "refs/"):
		return "it does not start with refs/"
	case strings.ContainsAny(ref, ` ~^:?*[\`) || strings.Contains(ref, "..") || strings.Contains(ref, "@{"):
		return `it holds a space or one of ~ ^ : ? * [ \ .. @{`
	case strings.HasSuffix(ref, "."):
		return "it ends with a dot"
	case isBranch && (strings.EqualFold(branch, "HEAD") || branch == "@" || notHash == nil ||
		strings.HasPrefix(branch, "-") || strings.HasPrefix(branch, "refs/")):
		return "git would take the branch for HEAD, a hash, an option or another ref"
	}
	for part := range strings.SplitSeq(ref, "/") {
		if part == "" || part[0] == '.' || strings.HasSuffix(part, ".lock") {
			return "a part of it is empty, starts with a dot or ends with .lock"
		}
	}
	return ""
}

// Namesake is the tag with a branch's name, or the branch with a tag's. It is empty for any other ref.
func Namesake(ref string) string {
	if name, isBranch := strings.CutPrefix(ref, Heads); isBranch {
		return Tags + name
	}
	if name, isTag := strings.CutPrefix(ref, Tags); isTag {
		return Heads + name
	}
	return ""
}

func inKnownSpace(ref string) bool {
	return slices.ContainsFunc([]string{Heads, Tags, Notes, Hidden}, func(space string) bool { return strings.HasPrefix(ref, space) })
}

// NewID names a Place, a push or another record. It is random, so that it survives a rewritten history.
func NewID() string { return strings.ToLower(rand.Text()[:12]) }
