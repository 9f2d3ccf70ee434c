package models

import "testing"

func TestACallThatMightPassACapWaitsUntilItIsAlone(t *testing.T) {
	var h holds
	next := h.nextRelease()
	first, second := h.take("a", 4, 10, next), h.take("a", 6, 10, next)
	if first == nil || second == nil || h.take("a", 1, 10, next) != nil || h.take("b", 20, 10, next) == nil {
		t.Fatal("calls must go while they fit, and any call that is its model's only one")
	}
	first()
	second()
	if <-next; h.take("a", 1, 10, next) != nil {
		t.Error("a call went by what was left before others ended")
	}
	if h.take("a", 20, 1, h.nextRelease()) == nil {
		t.Error("a call waits although it is alone")
	}
}
