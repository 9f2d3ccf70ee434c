package memo

import (
	"errors"
	"strings"
	"testing"
)

func TestKeepsWhatFits(t *testing.T) {
	c := New[int](4*(overhead+100), func(s string) int { return len(s) })
	put := func(key, size int) {
		_, _ = c.Get(key, func() (string, error) { return strings.Repeat("x", size), nil })
	}
	for key := range 4 {
		put(key, 100)
	}
	c.Peek(0)
	put(4, 100)
	put(5, 1000)
	_, _ = c.Get(6, func() (string, error) { return "", errors.New("failed") })
	for key, want := range []bool{true, false, true, true, true, false, false} {
		if _, kept := c.Peek(key); kept != want {
			t.Errorf("key %d kept: %v, want %v", key, kept, want)
		}
	}
}
