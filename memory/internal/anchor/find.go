package anchor

import (
	"cmp"
	"iter"
	"slices"
	"strings"
)

const (
	contextLines = 8   // on each side, which tell copies of a text apart
	maxPaired    = 100 // copies in one file, since each is compared with each

	bothNeighbours = 2 * contextLines // the fit of a copy that has the lines of Around
)

// occurrence is one copy of a text in a file.
type occurrence struct {
	from, to     int
	above, below []uint32
}

// likeness says how well two copies agree: by the lines around them, and then by their position.
type likeness struct{ fit, distance int }

func (l likeness) compare(m likeness) int {
	return cmp.Or(cmp.Compare(l.fit, m.fit), cmp.Compare(m.distance, l.distance))
}

func (o occurrence) like(p occurrence) likeness {
	return likeness{agreeing(o.above, p.above) + agreeing(o.below, p.below), max(o.from-p.from, p.from-o.from)}
}

// agreeing counts a nearer line for more.
func agreeing(a, b []uint32) (n int) {
	for i := range min(len(a), len(b)) {
		if a[i] == b[i] {
			n += contextLines - i
		}
	}
	return n
}

func (a Anchor) cited() occurrence { return occurrence{a.From, a.To, a.Around[:1], a.Around[1:]} }

// copies lists where a file has the anchor's text, each with so many lines of context.
func (a Anchor) copies(f *File, context int) iter.Seq[occurrence] {
	text := Read(a.Text)
	n := len(text.numbers)
	return func(yield func(occurrence) bool) {
		for at, line := 0, 0; n > 0; {
			skip := strings.Index(f.squeezed[at:], text.squeezed)
			if skip < 0 {
				return
			}
			at, line = at+skip, line+strings.Count(f.squeezed[at:at+skip], "\n")
			lead, trail, end := text.numbers[0]-1, text.Lines-text.numbers[n-1], at+len(text.squeezed)-1
			above, below := around(f.squeezed[:at+1], f.squeezed[end:], context)
			if !yield(occurrence{max(f.numbers[line]-lead, 1), min(f.numbers[line+n-1]+trail, f.Lines), above, below}) {
				return
			}
			at, line = end, line+n
		}
	}
}

// nearest finds the copy that is most like the cited one.
func (a Anchor) nearest(f *File) (best occurrence, l likeness, found bool) {
	cited := a.cited()
	for o := range a.copies(f, 1) {
		if m := cited.like(o); !found || m.compare(l) > 0 {
			best, l, found = o, m, true
		}
	}
	return best, l, found
}

// Find says where in a file the anchor is now. A whole file, at lines 0 to 0, is there while more than half of it is.
func (a Anchor) Find(f *File) (from, to int, found bool) {
	if a.From == 0 {
		return 0, 0, a.survives(f)
	}
	o, _, found := a.nearest(f)
	return o.from, o.to, found
}

// Follow is Find in a later version of the cited file, where a copy that was there all along does not count.
// It asks for the earlier version only if the text is found.
func (a Anchor) Follow(now *File, earlier func() *File) (from, to int, found bool) {
	if a.From == 0 {
		return a.Find(now)
	}
	best, l, found := a.nearest(now)
	if !found {
		return 0, 0, false
	}
	cited, twins, context := a.twins(earlier())
	if len(twins) == 0 {
		return best.from, best.to, true
	}
	copies := few(a.copies(now, context))
	// With a copy gone, a twin may have slid to the very line.
	unmoved := l == likeness{fit: bothNeighbours} && len(copies) > len(twins)
	if !unmoved && len(copies) > 0 {
		best, found = pair(cited, twins, copies)
	}
	return best.from, best.to, found
}

// twins tells the cited copy from the others of the earlier file. That may lack it, since a run cites what it has yet to commit.
func (a Anchor) twins(then *File) (cited occurrence, twins []occurrence, context int) {
	own, l, _ := a.nearest(then)
	if cited, context = a.cited(), 1; l.fit == bothNeighbours {
		context = contextLines
	}
	for _, o := range few(a.copies(then, context)) {
		isOwn := o.from == own.from
		if l.fit == 0 { // in repeated lines, the cited ones can straddle two copies
			isOwn = o.from <= a.To && a.From <= o.to
		}
		if !isOwn {
			twins = append(twins, o)
		} else if context == contextLines {
			cited = o
		}
	}
	return cited, twins, context
}

// few is empty if there are too many to pair.
func few(copies iter.Seq[occurrence]) (list []occurrence) {
	for o := range copies {
		if list = append(list, o); len(list) > maxPaired {
			return nil
		}
	}
	return list
}

// pair gives each earlier copy one of the present ones, the most alike first, and returns the cited one's.
func pair(cited occurrence, twins, copies []occurrence) (occurrence, bool) {
	type match struct {
		likeness
		then, now int
	}
	var matches []match
	for i, old := range append([]occurrence{cited}, twins...) {
		for j, o := range copies {
			matches = append(matches, match{old.like(o), i, j})
		}
	}
	slices.SortFunc(matches, func(x, y match) int { return cmp.Or(y.compare(x.likeness), x.then-y.then, x.now-y.now) })
	paired, taken := map[int]bool{}, map[int]bool{}
	for _, m := range matches {
		switch {
		case paired[m.then] || taken[m.now]:
		case m.then == 0:
			return copies[m.now], true
		default:
			paired[m.then], taken[m.now] = true, true
		}
	}
	return occurrence{}, false
}
