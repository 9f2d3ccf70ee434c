package client

import (
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
)

const addressHint = "name the forge with --forge ssh://git@HOST:PORT or BAILEY_FORGE, or work in a clone of one of its repositories"

// address is where ssh connects. An empty user or port is left to ssh's configuration.
type address struct{ user, host, port string }

var localForge = address{"git", "127.0.0.1", "2222"}

func (a address) String() string {
	u := url.URL{Scheme: "ssh", Host: strings.TrimSuffix(net.JoinHostPort(a.host, a.port), ":")}
	if a.user != "" {
		u.User = url.User(a.user)
	}
	return u.String()
}

func (a address) isLocalForge() bool { return a.host == localForge.host && a.port == localForge.port }

var (
	sshScheme = regexp.MustCompile(`(?i)^(ssh|git\+ssh|ssh\+git)://`)
	// [user@]host:path, where brackets hold an IPv6 address, or a host with its user and port.
	scpLike = regexp.MustCompile(`^((?:[^/:\[]*@)?(?:\[[^/\]]+\]|[^/:\[\]]+)):(.*)$`)
	// ssh would take a leading dash for an option, and may pass names to a ProxyCommand's shell.
	safeName = regexp.MustCompile(`^[\pL\pN_.:][\pL\pN_.:@%+-]*$`)
)

// isSSH reports whether git would reach a remote at this URL with ssh.
func isSSH(remote string) bool {
	if strings.Contains(remote, "://") {
		return sshScheme.MatchString(remote)
	}
	parts := scpLike.FindStringSubmatch(remote)
	return parts != nil && !strings.HasPrefix(parts[2], ":") // helper::address
}

// parseForge reads a forge's address as a user gives it: an SSH remote's URL, or [USER@]HOST[:PORT].
func parseForge(given, source string) (address, error) {
	given = strings.TrimSpace(given)
	parts := scpLike.FindStringSubmatch(given)
	if !strings.Contains(given, "/") && (parts == nil || strings.Trim(parts[2], "0123456789") == "") {
		given = "ssh://" + given
	}
	return parseRemote(given, source)
}

// parseRemote reads a git URL. Its errors name only the source, because a URL can hold a password.
func parseRemote(remote, source string) (address, error) {
	if !isSSH(remote) {
		return address{}, fault.New(fault.Invalid, "%s is not an SSH address", source).Hint(addressHint)
	}
	if !sshScheme.MatchString(remote) {
		authority := scpLike.FindStringSubmatch(remote)[1]
		if bare := strings.NewReplacer("[", "", "]", "").Replace(authority); strings.Count(bare, ":") < 2 {
			authority = bare
		}
		remote = "ssh://" + authority
	}
	scheme := sshScheme.FindString(remote)
	authority, _, _ := strings.Cut(remote[len(scheme):], "/")
	if u, err := url.Parse("ssh://" + authority); err == nil {
		a := address{u.User.Username(), u.Hostname(), u.Port()}
		_, badPort := strconv.ParseUint(a.port, 10, 16)
		if safeName.MatchString(a.host) && (a.user == "" || safeName.MatchString(a.user)) && (a.port == "" || badPort == nil) {
			return a, nil
		}
	}
	return address{}, fault.New(fault.Invalid, "%s has a user, host or port that ssh cannot safely be given", source).Hint(addressHint)
}
