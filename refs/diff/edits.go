// Package diff compares files and trees, in time and memory that hostile input cannot inflate.
//
// Git says what has changed between two trees. The search in this file is for what git cannot be asked: the words of a line,
// text in UTF-16, lines without their indentation, and files past git's limits.
package diff

import "slices"

// maxDistance is how many edits ahead the search looks before it settles for its best path so far.
// Up to there the result is the shortest; past it, time stays linear.
const maxDistance = 512

// Edit replaces old[Old:OldEnd] by new[New:NewEnd]. Either may be empty.
type Edit struct{ Old, OldEnd, New, NewEnd int }

// Sequences lists the edits that turn one sequence into another, in order.
func Sequences(from, to []string) []Edit { return collect(mark(from, to)) }

// mark says which items of each side the other side does not share.
func mark(from, to []string) (deleted, added []bool) {
	deleted, added = make([]bool, len(from)), make([]bool, len(to))
	start := 0
	for start < len(from) && start < len(to) && from[start] == to[start] {
		start++
	}
	for start < len(from) && start < len(to) && from[len(from)-1] == to[len(to)-1] {
		from, to = from[:len(from)-1], to[:len(to)-1]
	}
	// Only what both sides have can match, and leaving out the rest makes a rewrite cheap.
	numbers := make(map[string]int, len(from)-start)
	for i := start; i < len(from); i++ {
		deleted[i], numbers[from[i]] = true, i
	}
	var a, b []item
	shared := make([]bool, len(from))
	for i := start; i < len(to); i++ {
		added[i] = true
		if number, ok := numbers[to[i]]; ok {
			b, shared[number] = append(b, item{number, i}), true
		}
	}
	for i := start; i < len(from); i++ {
		if number := numbers[from[i]]; shared[number] {
			a = append(a, item{number, i})
		}
	}
	var s search
	for len(a) > 0 && len(b) > 0 {
		x, y := s.match(a, b, func(x, y item) { deleted[x.index], added[y.index] = false, false })
		a, b = a[x:], b[y:]
	}
	return deleted, added
}

type item struct{ number, index int }

// search is Myers's greedy one. After d edits, of which i were deletions, it has come reach(d)[i] far into the old side.
type search struct{ rounds []int }

func (s *search) reach(d int) []int { return s.rounds[d*(d+1)/2:][:d+1] }

// start gives the position from which round d runs along matches, and the path of the round before that led there.
func (s *search) start(d, i int) (x, previous int) {
	if d == 0 {
		return 0, 0
	}
	before := s.reach(d - 1)
	if i == 0 || (i < d && before[i] > before[i-1]) {
		return before[i], i
	}
	return before[i-1] + 1, i - 1
}

// match reports the pairs on the best path that it finds, and returns how much of each side that used up.
func (s *search) match(a, b []item, pair func(x, y item)) (usedA, usedB int) {
	s.rounds = s.rounds[:0]
	var bestRound, bestPath int
	for d := 0; d <= maxDistance && usedA+usedB < len(a)+len(b); d++ {
		s.rounds = slices.Grow(s.rounds, d+1)[:len(s.rounds)+d+1]
		for i := 0; i <= d; i++ {
			x, _ := s.start(d, i)
			y := x + d - 2*i
			for x < len(a) && y < len(b) && a[x].number == b[y].number {
				x, y = x+1, y+1
			}
			s.reach(d)[i] = x
			if x, y = min(x, len(a)), min(y, len(b)); x+y > usedA+usedB {
				usedA, usedB, bestRound, bestPath = x, y, d, i
			}
		}
	}
	for d, i := bestRound, bestPath; d >= 0; d-- {
		x, previous := s.start(d, i)
		for ; x < s.reach(d)[i]; x++ {
			pair(a[x], b[x+d-2*i])
		}
		i = previous
	}
	return usedA, usedB
}

func collect(deleted, added []bool) (edits []Edit) {
	for x, y := 0, 0; x < len(deleted) || y < len(added); x, y = x+1, y+1 {
		e := Edit{Old: x, New: y}
		for x < len(deleted) && deleted[x] {
			x++
		}
		for y < len(added) && added[y] {
			y++
		}
		if e.OldEnd, e.NewEnd = x, y; x > e.Old || y > e.New {
			edits = append(edits, e)
		}
	}
	return edits
}
