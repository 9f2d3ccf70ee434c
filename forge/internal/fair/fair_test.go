package fair

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/netip"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"
)

type conn struct {
	group  string
	closed bool
}

func (c *conn) Close() error {
	c.closed = true
	return nil
}

func TestAFullCrowdLosesTheOldestOfItsLargestGroup(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const limit = 5
		crowd := NewCrowd(limit)
		var present []*conn // oldest first
		t.Repeat(map[string]func(*rapid.T){
			"join": func(t *rapid.T) {
				sizes := map[string]int{}
				for _, c := range present {
					sizes[c.group]++
				}
				newcomer := &conn{group: rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "group")}
				crowd.Join(newcomer.group, newcomer)
				lost := slices.IndexFunc(present, func(c *conn) bool { return c.closed })
				if newcomer.closed || (lost >= 0) != (len(present) == limit) {
					t.Fatalf("with %d present, number %d was closed", len(present), lost)
				}
				if lost >= 0 {
					group := present[lost].group
					oldest := slices.IndexFunc(present, func(c *conn) bool { return c.group == group })
					if lost != oldest || sizes[group] != slices.Max(slices.Collect(maps.Values(sizes))) {
						t.Fatalf("number %d, of %s, was closed among %v", lost, group, sizes)
					}
					present = slices.Delete(present, lost, lost+1)
				}
				present = append(present, newcomer)
			},
			"leave": func(t *rapid.T) {
				if i := rapid.IntRange(0, limit).Draw(t, "which"); i < len(present) {
					crowd.Leave(present[i])
					present = slices.Delete(present, i, i+1)
				}
			},
		})
	})
}

func TestOrigin(t *testing.T) {
	for remote, want := range map[string]string{
		"192.0.2.7:1": "192.0.2.7/32", "[::ffff:192.0.2.7]:2": "192.0.2.7/32", "[2001:db8::1:2]:3": "2001:db8::/64",
	} {
		if got := Origin(net.TCPAddrFromAddrPort(netip.MustParseAddrPort(remote))); got != want {
			t.Errorf("%s is from %s, want %s", remote, got, want)
		}
	}
}

func TestTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turns, start := &Turns{Working: 1, Open: 2, Lease: time.Minute}, time.Now()
		take := func(caller string, after time.Duration) func() {
			done, err := turns.Take(t.Context(), caller)
			if err != nil || time.Since(start) != after {
				t.Fatalf("%s had a turn after %v, want %v: %v", caller, time.Since(start), after, err)
			}
			return done
		}
		first := take("noisy", 0)
		take("quiet", 0)()
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := turns.Take(impatient, "noisy"); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("a caller who gave up got %v", err)
		}
		second := take("noisy", time.Minute)
		if _, err := turns.Take(t.Context(), "noisy"); !errors.Is(err, ErrBusy) {
			t.Fatalf("a call too many got %v", err)
		}
		first()
		second()
		if len(turns.queues) != 0 {
			t.Errorf("%d queues are left", len(turns.queues))
		}
	})
}
