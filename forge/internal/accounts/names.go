package accounts

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/bailey-forge/bailey/internal/fault"
)

// maxName bounds an actor's name and each segment of a repository's.
const maxName = 100

var (
	// A policy names groups by the first two, and the forge signs as the others.
	reservedActors = []string{"agents", "humans", "bailey", "forge"}
	// HTTP routes start with these. They also use "-", which starts no name.
	reservedRepos = []string{"api", "healthz", "metrics", "mcp", "static", "login", "logout", "settings", "favicon.ico", "robots.txt"}
)

// RepoName returns the repository name in a typed name or in the path of a git URL.
func RepoName(typed string) (string, error) {
	name := strings.TrimRight(strings.TrimPrefix(typed, "/"), "/")
	if hasGitSuffix(name) {
		name = name[:len(name)-len(".git")]
	}
	if flaw := repoNameFlaw(name); flaw != "" {
		return "", fault.New(fault.Invalid, "the repository name %s %s", quote(typed), flaw).
			Hint("use a name like demo or team/demo")
	}
	return name, nil
}

func repoNameFlaw(name string) string {
	if strings.Count(name, "/") > 1 {
		return "has more than two segments"
	}
	for segment := range strings.SplitSeq(name, "/") {
		if flaw := wordFlaw(segment); flaw != "" {
			return flaw
		}
		if hasGitSuffix(segment) {
			return `has ".git" before its end`
		}
	}
	if first, _, _ := strings.Cut(strings.ToLower(name), "/"); slices.Contains(reservedRepos, first) {
		return "starts with " + quote(first) + ", which is reserved for the forge's own pages"
	}
	return ""
}

func hasGitSuffix(name string) bool {
	return strings.EqualFold(name[max(0, len(name)-len(".git")):], ".git")
}

func checkActorName(name string) error {
	flaw := wordFlaw(name)
	if flaw == "" && slices.Contains(reservedActors, strings.ToLower(name)) {
		flaw = "is reserved"
	}
	if flaw != "" {
		return fault.New(fault.Invalid, "the name %s %s", quote(name), flaw).Hint("use a name like reviewer or agent-1")
	}
	return nil
}

// wordFlaw says why word is unsafe in a URL, a command line or a signers file, or returns "".
func wordFlaw(word string) string {
	switch {
	case word == "":
		return "is empty or has an empty part"
	case strings.ContainsFunc(word, func(r rune) bool { return !allowedInName(r) }):
		return `may hold only ASCII letters, digits, "-", "_" and "."`
	case len(word) > maxName:
		return "is longer than " + strconv.Itoa(maxName) + " characters"
	case word[0] == '-' || word[0] == '.':
		return `may not start with "-" or "."`
	case strings.Contains(word, ".."):
		return `may not hold ".."`
	}
	return ""
}

func allowedInName(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' || r == '_' || r == '.'
}

// SuggestActorName turns an operating system's user name into a valid actor name, "admin" at worst.
func SuggestActorName(osUser string) string {
	name := osUser[strings.LastIndexByte(osUser, '\\')+1:] // DOMAIN\user
	name, _, _ = strings.Cut(name, "@")
	name = strings.Map(dropAccent, norm.NFD.String(name))
	name = strings.Join(strings.FieldsFunc(name, func(r rune) bool { return !allowedInName(r) }), "-")
	name = strings.Trim(name[:min(len(name), maxName)], "-.")
	if checkActorName(name) != nil {
		return "admin"
	}
	return name
}

func dropAccent(r rune) rune {
	if unicode.Is(unicode.Mn, r) {
		return -1
	}
	return r
}

// quote makes a typed name safe and short enough for a message.
func quote(typed string) string {
	const most = 60
	if len(typed) > most {
		typed = typed[:most] + "..."
	}
	return strconv.Quote(typed)
}
