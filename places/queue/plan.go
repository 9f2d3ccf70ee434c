package queue

import "slices"

// outcome is what is known of the checks of one prefix of a queue.
type outcome int

const (
	unknown outcome = iota
	running
	passed
	failed
)

// plan is what a queue does next. Only one of land, blame and broken is set, and then nothing else is.
type plan struct {
	land   int  // land this many entries from the front
	blame  bool // the front entry fails on a target that passes
	broken bool // the front entry fails, but so does the target without it

	start, cancel []int // the lengths of prefixes
}

// choose plans a queue's next step. prefixes[n] is the outcome of the target with the first n entries merged,
// so prefixes[0] is that of the target alone. slots is how many prefixes can be checked at once.
//
// Whatever passes lands at once, so the front is always just behind the longest prefix that has passed.
// A failure then lies between the front and the shortest prefix that has failed, and the slots are spent there.
func choose(prefixes []outcome, slots int) (p plan) {
	whole := len(prefixes) - 1
	for n := whole; n > 0; n-- {
		if prefixes[n] == passed {
			return plan{land: n}
		}
	}
	if whole == 0 {
		return p
	}
	if prefixes[1] == failed {
		return judgeFront(prefixes)
	}
	end := whole
	if i := slices.Index(prefixes[1:], failed); i >= 0 {
		end = i + 1
	}
	bounds := []int{0} // of the ranges in which nothing is being checked
	for n := 1; n <= whole; n++ {
		switch {
		case prefixes[n] == running && n > end:
			p.cancel = append(p.cancel, n)
		case prefixes[n] == running:
			slots--
			bounds = append(bounds, n)
		case n == end:
			bounds = append(bounds, n)
		}
	}
	if prefixes[end] == unknown && slots > 0 {
		p.start = append(p.start, end)
		slots--
	}
	p.start = append(p.start, spread(bounds, slots)...)
	return p
}

// judgeFront finds out whose fault it is that the front entry has failed.
func judgeFront(prefixes []outcome) (p plan) {
	whole := len(prefixes) - 1
	switch {
	case prefixes[0] == passed:
		return plan{blame: true}
	case prefixes[0] == unknown:
		p.start = []int{0}
	case prefixes[0] == failed && prefixes[whole] == failed:
		return plan{broken: true}
	case prefixes[0] == failed && prefixes[whole] == unknown: // a later entry may mend the target
		p.start = []int{whole}
	}
	for n := 2; n < whole; n++ {
		if prefixes[n] == running {
			p.cancel = append(p.cancel, n)
		}
	}
	return p
}

// spread picks up to count numbers between the sorted bounds, so that the widest gap that remains is as narrow as it can be.
func spread(bounds []int, count int) (picked []int) {
	parts := slices.Repeat([]int{1}, len(bounds)-1) // into how many each gap is cut
	width := func(gap int) int { return bounds[gap+1] - bounds[gap] }
	for range count {
		widest := -1
		for gap := range parts {
			if parts[gap] < width(gap) && (widest < 0 || width(gap)*parts[widest] > width(widest)*parts[gap]) {
				widest = gap
			}
		}
		if widest < 0 {
			break
		}
		parts[widest]++
	}
	for gap, n := range parts {
		for i := 1; i < n; i++ {
			picked = append(picked, bounds[gap]+i*width(gap)/n)
		}
	}
	return picked
}
