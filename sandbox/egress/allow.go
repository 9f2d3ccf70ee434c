package egress

import (
	"cmp"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
)

// An AllowList names the hosts that a sandbox may reach. The zero value allows none.
type AllowList struct{ entries []entry }

type entry struct {
	target      // port 0 stands for webPorts
	below  bool // matches names that end in .host, and not host itself
}

// webPorts are those of an entry that names none.
var webPorts = []uint16{80, 443}

// ParseAllowList reads entries of the forms host, *.domain and an IP address, each with an optional
// :port. Without one, an entry opens ports 80 and 443. Letter case and a final dot do not matter.
func ParseAllowList(entries []string) (AllowList, error) {
	var list AllowList
	for _, text := range entries {
		rest, below := strings.CutPrefix(strings.TrimSpace(text), "*.")
		target, ok := parseTarget(rest)
		if !ok || below && target.isAddress() {
			return AllowList{}, fault.New(fault.Invalid, "network.allow: %.300q is not a host", text).
				Hint("write example.com, example.com:8443, *.example.com or an IP address, with no scheme or path; write a non-ASCII name in its xn-- form")
		}
		list.entries = append(list.entries, entry{target, below})
	}
	return list, nil
}

func (l AllowList) allows(t target) bool {
	return slices.ContainsFunc(l.entries, func(e entry) bool {
		if t.port != e.port && (e.port != 0 || !slices.Contains(webPorts, t.port)) {
			return false
		}
		if e.below {
			return strings.HasSuffix(t.host, "."+e.host)
		}
		return t.host == e.host
	})
}

// A target is a host in its one canonical spelling, and a port or 0.
type target struct {
	host string
	port uint16
}

// hostName wants the last label to begin with a letter, because resolvers read 127.1 and 0x7f000001
// as addresses.
var hostName = regexp.MustCompile(`^([A-Za-z0-9_-]{1,63}\.)*[A-Za-z][A-Za-z0-9_-]{0,62}$`)

func parseTarget(text string) (t target, ok bool) {
	host, port, err := net.SplitHostPort(text)
	if err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return target{}, false
		}
		t.port = uint16(number)
	} else if host = text; strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		host = text[1 : len(text)-1]
	}
	if addr, err := netip.ParseAddr(host); err == nil {
		t.host = addr.Unmap().String()
		return t, addr.Zone() == ""
	}
	const longestName = 253
	host = strings.TrimSuffix(host, ".")
	t.host = strings.ToLower(host)
	return t, len(host) <= longestName && hostName.MatchString(host)
}

func (t target) isAddress() bool {
	_, err := netip.ParseAddr(t.host)
	return err == nil
}

func (t target) String() string { return net.JoinHostPort(t.host, strconv.Itoa(int(t.port))) }

// entry is what an allow-list needs to say to allow t.
func (t target) entry() string {
	if slices.Contains(webPorts, t.port) {
		return t.host
	}
	return t.String()
}

// ExactHosts gives entries that name one host each in their canonical spelling, sorted.
func ExactHosts(entries []string) (hosts []string, err error) {
	for _, text := range entries {
		t, ok := parseTarget(strings.TrimSpace(text))
		switch {
		case !ok:
			return nil, fault.New(fault.Invalid, "--host must name one host").Hint("write example.com, example.com:8443 or an IP address, with no scheme, path or *")
		case t.port == 0:
			hosts = append(hosts, t.host)
		default:
			hosts = append(hosts, t.String())
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts), nil
}

// Names reports whether an allow-list's entries cover a host. One without a port is taken to be on that of HTTPS.
func Names(entries []string, host string) bool {
	list, err := ParseAllowList(entries)
	t, ok := parseTarget(host)
	t.port = cmp.Or(t.port, 443)
	return err == nil && ok && list.allows(t)
}
