package netguard

import (
	"errors"
	"net"
	"net/netip"
	"strings"
	"testing"
)

func TestClassify(t *testing.T) {
	for want, addresses := range map[Class]string{
		Public: `1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 128.0.0.0 169.253.255.255
			172.15.255.255 172.32.0.0 192.169.0.0 223.255.255.255 2001:200::1 2600::1`,
		Unspecified: "0.0.0.0 0.1.2.3 ::",
		Loopback:    "127.0.0.1 127.255.255.255 ::1 ::1%lo",
		Private:     "10.0.0.1 172.16.0.0 172.31.255.255 192.168.1.1 168.63.129.16 fc00::1 fd00:ec2::254 fec0::1",
		LinkLocal:   "169.254.169.254 fe80::1 fe80::1%eth0",
		Shared:      "100.64.0.0 100.127.255.255",
		Multicast:   "224.0.0.1 239.255.255.255 ff02::1",
		Translated:  "::ffff:127.0.0.1 ::ffff:10.0.0.1 ::127.0.0.1 ::ffff:0:a00:1 64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1",
		Reserved:    "192.0.0.1 192.0.2.1 198.19.0.1 240.0.0.1 255.255.255.255 2001:db8::1 100::1 4000::1",
	} {
		for address := range strings.FieldsSeq(addresses) {
			addr := netip.MustParseAddr(address)
			if got := Classify(addr); got != want {
				t.Errorf("%s is %s, want %s", address, got, want)
			}
			if err := requirePublic("tcp", netip.AddrPortFrom(addr, 443).String(), nil); (err == nil) != (want == Public) {
				t.Errorf("%s (%s): the dialer's check gave %v", address, want, err)
			}
		}
	}
	if got := Classify(netip.Addr{}); got != Reserved {
		t.Errorf("the zero address is %s", got)
	}
}

func TestDialerChecksTheAddressBehindAName(t *testing.T) {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	for _, host := range []string{"127.0.0.1", "localhost", "::ffff:127.0.0.1"} {
		address := net.JoinHostPort(host, port)
		_, err := Dialer(false).DialContext(t.Context(), "tcp4", address)
		if refusal, ok := errors.AsType[*Error](err); !ok || refusal.Class != Loopback {
			t.Errorf("%s: got %v, want a refusal of loopback", host, err)
		}
		conn, err := Dialer(true).DialContext(t.Context(), "tcp4", address)
		if err != nil {
			t.Fatalf("%s, when allowed: %v", host, err)
		}
		conn.Close()
	}
}
