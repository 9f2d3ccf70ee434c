// Package secret describes the secrets that maintainers give a repository, and holds them in memory while it is open.
package secret

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/scrub"
	"github.com/bailey-forge/bailey/sandbox/egress"
)

// A Use is a kind of work that a secret may be given to.
type Use string

// The uses.
const (
	Setup     Use = "setup"
	Checks    Use = "checks"
	Runs      Use = "runs"
	Protected Use = "protected"
	Images    Use = "images" // the forge's own pulls
)

// Uses lists them all.
var Uses = []Use{Setup, Checks, Runs, Protected, Images}

const (
	// MaxCount is how many secrets a repository may have.
	MaxCount = 100
	// maxValue leaves a value's base64 shorter than the margins with which files are scanned.
	maxValue = 8 << 10
	maxHosts = 10
)

// Secret is a value, and where it may go.
type Secret struct {
	Name, Value string
	Uses        []Use
	Hosts       []string // if there are any, sandboxes get only a placeholder
	Header      string   // that the value goes in, to those hosts
	Revision    string   // random, and new each time that it is set
	Fault       error    // why there is no Value
}

var (
	validName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,63}$`)
	// The forge sets these variables itself.
	ownName = regexp.MustCompile(`^(BAILEY_.*|PATH|HOME|GIT_CONFIG_SYSTEM|(?i:(https?|no)_proxy))$`)
	// These headers steer a request or frame it, or are dropped on the way.
	ownHeader = regexp.MustCompile(`^(?i:host|connection|keep-alive|upgrade|te|trailer|expect|range|transfer-encoding|accept-encoding|(content|proxy|x-forwarded)-.*|forwarded)$`)
)

// Clean checks a Secret as a user typed it, and returns it as it should be stored. No error repeats what was typed, since a slip can put the value anywhere.
func (s Secret) Clean() (_ Secret, err error) {
	if s.Hosts, err = egress.ExactHosts(s.Hosts); err != nil {
		return s, err
	}
	typed := s.Uses
	s.Uses = slices.DeleteFunc(slices.Clone(Uses), func(use Use) bool { return !slices.Contains(typed, use) })
	s.Value = strings.TrimSpace(s.Value)
	switch hosted := len(s.Hosts) > 0; {
	case !validName.MatchString(s.Name) || ownName.MatchString(s.Name):
		return s, fault.New(fault.Invalid, "a secret's name must be that of a variable, and none that the forge sets itself").
			Hint("use up to 64 letters, digits and underscores, as in NPM_TOKEN")
	case len(typed) == 0 || slices.ContainsFunc(typed, func(use Use) bool { return !slices.Contains(Uses, use) }):
		return s, fault.New(fault.Usage, "--for must be setup, checks, runs, protected or images").Hint("repeat the flag for each use")
	case len(s.Value) < scrub.MinLength:
		return s, fault.New(fault.Invalid, "the value is shorter than %d bytes, so it could not be told from ordinary text and masked", scrub.MinLength).
			Hint("use a longer one; what is no secret can go in the policy's environment.env")
	case len(s.Value) > maxValue || len(s.Hosts) > maxHosts:
		return s, fault.New(fault.Limit, "a secret can have a value of up to %d KiB, and %d hosts", maxValue>>10, maxHosts).Hint("split it into several")
	case strings.ContainsRune(s.Value, 0) || (hosted && !httpguts.ValidHeaderFieldValue(s.Value)):
		return s, fault.New(fault.Invalid, "the value holds a NUL byte or, with --host, a line break or a control character").Hint("give it in base64")
	case strings.Contains(strings.Join(append([]string{s.Name, s.Header}, s.Hosts...), " "), s.Value):
		return s, fault.New(fault.Invalid, "the value is also in the secret's name, header or hosts, which are shown").Hint("give it only with --value")
	case !hosted && (s.Header != "" || slices.Contains(s.Uses, Images)):
		return s, fault.New(fault.Usage, "--header and --for images need --host").Hint("name the host that may be sent the value")
	case s.Header != "" && (!httpguts.ValidHeaderFieldName(s.Header) || ownHeader.MatchString(s.Header)):
		return s, fault.New(fault.Invalid, "--header must name a header that can carry a credential").Hint("give only its name, such as X-Api-Key")
	case hosted && s.Header == "":
		s.Header = egress.Authorization
	}
	return s, nil
}

// List is some of a repository's secrets, by name.
type List []Secret

// For selects those that have one of these uses.
func (all List) For(uses ...Use) List {
	return slices.DeleteFunc(slices.Clone(all), func(s Secret) bool {
		return !slices.ContainsFunc(uses, func(use Use) bool { return slices.Contains(s.Uses, use) })
	})
}

// Key changes whenever one of the secrets does, and tells nothing of their values. It is empty for none.
func (all List) Key() string {
	if len(all) == 0 {
		return ""
	}
	hash := sha256.New()
	for _, s := range all {
		fmt.Fprintln(hash, s.Revision)
	}
	return fmt.Sprintf("%.8x", hash.Sum(nil))
}

// Names lists the secrets' names.
func (all List) Names() (names []string) {
	for _, s := range all {
		names = append(names, s.Name)
	}
	return names
}

// Login returns the value that is for pulling images from a registry, or "".
func (all List) Login(registry string) (string, error) {
	for _, s := range all.For(Images) {
		// Docker Hub's images are named docker.io, and served from index.docker.io.
		if egress.Names(s.Hosts, registry) || (registry == "index.docker.io" && egress.Names(s.Hosts, "docker.io")) {
			return s.Value, s.Fault
		}
	}
	return "", nil
}
