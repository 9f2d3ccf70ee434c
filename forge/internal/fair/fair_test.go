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

func TestAtTheLimitTheLargestGroupLosesItsOldestConnection(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const limit = 5
		conns := NewConnLimit(limit)
		var present []*conn // oldest first
		t.Repeat(map[string]func(*rapid.T){
			"join": func(t *rapid.T) {
				sizes := map[string]int{}
				for _, c := range present {
					sizes[c.group]++
				}
				newcomer := &conn{group: rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "group")}
				conns.Join(newcomer.group, newcomer)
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
					conns.Leave(present[i])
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

func TestQueues(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turns, start := &Queues{Working: 1, Open: 2}, time.Now()
		begin := func(caller string, after time.Duration) *Turn {
			turn, err := turns.Begin(t.Context(), caller)
			if err != nil || time.Since(start) != after {
				t.Fatalf("%s had a turn after %v, want %v: %v", caller, time.Since(start), after, err)
			}
			return turn
		}
		first := begin("noisy", 0)
		begin("quiet", 0).End()
		impatient, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		if _, err := turns.Begin(impatient, "noisy"); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("long work lost its turn, or a caller who gave up got %v", err)
		}

		start = time.Now()
		resumed := make(chan time.Duration)
		go func() {
			_ = first.Await(t.Context(), func() { time.Sleep(time.Second) })
			resumed <- time.Since(start)
		}()
		second := begin("noisy", Grace)
		if _, err := turns.Begin(t.Context(), "noisy"); !errors.As(err, new(Busy)) {
			t.Fatalf("a call too many got %v", err)
		}
		time.AfterFunc(time.Minute, second.Release)
		if after := <-resumed; after != Grace+time.Minute {
			t.Errorf("work went on after %v, and not when it had its turn back", after)
		}
		first.End()
		second.End()
		if len(turns.queues) != 0 {
			t.Errorf("%d queues are left", len(turns.queues))
		}
	})
}
