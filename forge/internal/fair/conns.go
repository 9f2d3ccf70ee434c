// Package fair shares out what one client could otherwise use up: connections, and turns to work.
//
// Neither has a limit for one address, since a thousand agents may sit behind it. Instead, whoever
// holds the most gives way.
package fair

import (
	"container/list"
	"io"
	"net"
	"net/netip"
	"sync"
	"syscall"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
)

// ConnLimit bounds a number of connections. When it is full, a newcomer takes the place of the oldest
// connection of whoever has the most, so that idle ones cannot keep anyone out.
type ConnLimit struct {
	limit int

	mu      sync.Mutex
	groups  map[string]*list.List // of io.Closer, oldest first
	members map[io.Closer]member
}

type member struct {
	group string
	at    *list.Element
}

// NewConnLimit holds up to limit connections, and never more than a quarter of the files that the process may open.
func NewConnLimit(limit int) *ConnLimit {
	var files syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) == nil {
		limit = int(min(uint64(limit), files.Cur/4))
	}
	return &ConnLimit{limit: limit, groups: map[string]*list.List{}, members: map[io.Closer]member{}}
}

// Join adds a connection as the newest of its group, and closes another if there is no room.
func (c *ConnLimit) Join(group string, conn io.Closer) {
	if evicted := c.add(group, conn); evicted != nil {
		evicted.Close()
	}
}

func (c *ConnLimit) add(group string, conn io.Closer) (evicted io.Closer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remove(conn)
	if len(c.members) >= c.limit {
		largest := c.groups[group]
		for _, other := range c.groups {
			if largest == nil || other.Len() > largest.Len() {
				largest = other
			}
		}
		evicted = largest.Front().Value.(io.Closer)
		c.remove(evicted)
	}
	if c.groups[group] == nil {
		c.groups[group] = list.New()
	}
	c.members[conn] = member{group, c.groups[group].PushBack(conn)}
	return evicted
}

// Leave forgets a connection, if it is there.
func (c *ConnLimit) Leave(conn io.Closer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remove(conn)
}

func (c *ConnLimit) remove(conn io.Closer) {
	m, ok := c.members[conn]
	if !ok {
		return
	}
	delete(c.members, conn)
	if c.groups[m.group].Remove(m.at); c.groups[m.group].Len() == 0 {
		delete(c.groups, m.group)
	}
}

// Stalled is the end of a client that has stood still for too long.
func Stalled(limit time.Duration) error {
	return fault.New(fault.Invalid, "the client stood still for the limit of %v", limit).Hint("try again; an admin can raise `serve --client-timeout`")
}

// Origin groups clients that are not yet known. An IPv6 host has a whole /64 to choose addresses from.
func Origin(remote net.Addr) string {
	parsed, _ := netip.ParseAddrPort(remote.String())
	address := parsed.Addr().Unmap()
	network, _ := address.Prefix(min(address.BitLen(), 64))
	return network.String()
}
