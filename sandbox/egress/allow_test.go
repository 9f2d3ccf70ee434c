package egress

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/internal/fault"
)

func TestAllowListMatching(t *testing.T) {
	for _, c := range []struct{ entry, allowed, refused string }{
		{"example.com", "example.com:443 example.com:80 EXAMPLE.com.:443", "example.com:22 a.example.com:443 badexample.com:443 example.com.test:443"},
		{" Example.COM. \r", "example.com:443", "example.org:443"},
		{"example.com:8443", "example.com:8443", "example.com:443"},
		{"*.example.com", "a.example.com:443 a.b.example.com:80", "example.com:443 badexample.com:443 a.example.com:22"},
		{"*.example.com:22", "a.example.com:22", "a.example.com:443"},
		{"192.0.2.1", "192.0.2.1:443 [::ffff:192.0.2.1]:443", "192.0.2.10:443"},
		{"2001:DB8:0::1", "[2001:db8::1]:443", "[2001:db8::2]:443"},
		{"[2001:db8::1]", "[2001:db8::1]:80", "[2001:db8::1]:81"},
		{"[2001:db8::1]:81", "[2001:db8::1]:81", "[2001:db8::1]:80"},
	} {
		list, err := ParseAllowList([]string{c.entry})
		if err != nil {
			t.Fatal(err)
		}
		for want, hosts := range map[bool]string{true: c.allowed, false: c.refused} {
			for host := range strings.FieldsSeq(hosts) {
				if to, ok := parseTarget(host); !ok || list.allows(to) != want {
					t.Errorf("entry %q, host %s: parsed %v, want allowed %v", c.entry, host, ok, want)
				}
			}
		}
	}
}

func TestAllowListRefusesWhatIsNotAHost(t *testing.T) {
	for _, entry := range []string{
		"", "*", "*.", "a.*.com", "*example.com", "https://example.com", "example.com/path", "user@example.com", "a b", "a..b",
		"example.com:", "example.com:0", "example.com:65536", "example.com:https", "10.0.0.0/8", "*.192.0.2.1", "*.2.1",
		"127.1", "0x7f000001", "fe80::1%eth0", "bücher.example", "\u212a.example", strings.Repeat("a.", 130) + "com",
	} {
		if _, err := ParseAllowList([]string{entry}); fault.KindOf(err) != fault.Invalid {
			t.Errorf("%q: got %v", entry, err)
		}
	}
}

// FuzzTarget checks that a parsed host is safe to print, and that the entry a refusal suggests works.
func FuzzTarget(f *testing.F) {
	for _, seed := range []string{"example.com:443", "[::1]:8", "A.b.:22", "192.0.2.1:80", "a\r\nb:1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		to, ok := parseTarget(text)
		if !ok || to.port == 0 {
			return
		}
		if strings.Trim(to.String(), "abcdefghijklmnopqrstuvwxyz0123456789.-_:[]") != "" {
			t.Fatalf("%q parsed as %q", text, to)
		}
		if list, err := ParseAllowList([]string{to.entry()}); err != nil || !list.allows(to) {
			t.Fatalf("entry %q does not allow %s: %v", to.entry(), to, err)
		}
	})
}

func TestRefusalsCannotCrowdOutWhatWasReached(t *testing.T) {
	var proxy Proxy
	for i := range 3 * maxHosts {
		proxy.record.add(fmt.Sprintf("h%d.example:443", i), Refused)
	}
	proxy.record.add("h0.example:443", Refused)
	proxy.record.add("last.example:443", Reached)
	visits := proxy.Visits()
	if len(visits) != maxHosts+2 || visits[0].Count != 2 ||
		visits[maxHosts] != (Visit{otherHosts, Refused, 2 * maxHosts}) || visits[maxHosts+1] != (Visit{"last.example:443", Reached, 1}) {
		t.Errorf("got %v", visits)
	}
}
