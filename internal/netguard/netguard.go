// Package netguard keeps connections that the forge makes for others away from the forge's own
// machine and network.
//
// A name proves nothing, as its owner can point it anywhere and change that between two look-ups.
// So the check runs on each address as it is dialled.
package netguard

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"syscall"
	"time"
)

// A Class is the kind of place that an address leads to.
type Class string

// The classes. All but Public need an explicit permission.
const (
	Public      Class = "public"
	Unspecified Class = "unspecified"
	Loopback    Class = "loopback"
	Private     Class = "private"
	LinkLocal   Class = "link-local" // where clouds serve their metadata
	Shared      Class = "carrier-grade NAT"
	Multicast   Class = "multicast"
	Translated  Class = "translated IPv4" // in IPv6 form
	Reserved    Class = "reserved"
)

type block struct {
	netip.Prefix
	class Class
}

func blocks(class Class, prefixes ...string) []block {
	var all []block
	for _, prefix := range prefixes {
		all = append(all, block{netip.MustParsePrefix(prefix), class})
	}
	return all
}

// table is searched in order. An address that matches nothing is Reserved.
var table = slices.Concat(
	blocks(Unspecified, "0.0.0.0/8", "::/128"),
	blocks(Loopback, "127.0.0.0/8", "::1/128"),
	blocks(Private, "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7", "fec0::/10"),
	blocks(Private, "168.63.129.16/32"), // Azure's host agent
	blocks(LinkLocal, "169.254.0.0/16", "fe80::/10"),
	blocks(Shared, "100.64.0.0/10"),
	blocks(Multicast, "224.0.0.0/4", "ff00::/8"),
	blocks(Translated, "::ffff:0:0/96", "::/96", "::ffff:0:0:0/96"),                                     // mapped, compatible, SIIT
	blocks(Translated, "64:ff9b::/96", "64:ff9b:1::/48"),                                                // NAT64
	blocks(Translated, "2002::/16", "2001::/32"),                                                        // 6to4, Teredo
	blocks(Reserved, "192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "2001:db8::/32", "3fff::/20"), // documentation
	blocks(Reserved, "192.0.0.0/24", "192.88.99.0/24", "198.18.0.0/15", "240.0.0.0/4", "2001::/23"),
	blocks(Public, "0.0.0.0/0", "2000::/3"),
)

// Classify returns the class of an address.
func Classify(addr netip.Addr) Class {
	addr = addr.WithZone("") // no prefix contains an address with a zone
	for _, b := range table {
		if b.Contains(addr) {
			return b.class
		}
	}
	return Reserved
}

// An Error is a [Dialer]'s refusal. The dial's error wraps it.
type Error struct {
	Addr  netip.Addr
	Class Class
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s is not a public address (%s)", e.Addr, e.Class)
}

// Dialer returns a dialer that refuses all but public addresses, before any packet is sent. With
// allowPrivate it refuses none.
func Dialer(allowPrivate bool) *net.Dialer {
	dialer := &net.Dialer{Timeout: 30 * time.Second}
	if !allowPrivate {
		dialer.Control = requirePublic
	}
	return dialer
}

func requirePublic(_, address string, _ syscall.RawConn) error {
	target, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	if class := Classify(target.Addr()); class != Public {
		return &Error{target.Addr(), class}
	}
	return nil
}

// Impatient returns a connection that fails once the other side has neither sent nor taken a byte for so long.
func Impatient(conn net.Conn, silence time.Duration) net.Conn { return impatient{conn, silence} }

type impatient struct {
	net.Conn
	silence time.Duration
}

func (c impatient) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.silence)) // fails only when closed, as the read then does
	return c.Conn.Read(p)
}

func (c impatient) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.silence))
	return c.Conn.Write(p)
}
