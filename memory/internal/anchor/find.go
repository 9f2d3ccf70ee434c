package anchor

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/refs/diff"
)

const (
	contextLines = 8 // on each side, which tell copies of a text apart

	bothNeighbours = 2 * contextLines // the fit of a copy that has both lines of Around
)

// occurrence is one copy of a text in a file.
type occurrence struct {
	from, to     int
	index        int      // of its first line, among those that are not blank
	above, below []uint32 // checksums of the lines around it, outwards
}

// similarity says how well two copies agree: by the lines around them, then by the diff, then by their position.
type similarity struct {
	fit      int
	tracked  int // 1 if the diff leads from one to the other
	distance int
}

func (s similarity) betterThan(other similarity) bool {
	return cmp.Or(s.fit-other.fit, s.tracked-other.tracked, other.distance-s.distance) > 0
}

func (o occurrence) compare(p occurrence) similarity {
	return similarity{fit: agreeing(o.above, p.above) + agreeing(o.below, p.below), distance: max(o.from-p.from, p.from-o.from)}
}

// agreeing scores the lines that two contexts share, up to their first difference. A nearer line counts for more.
func agreeing(a, b []uint32) (n int) {
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			break
		}
		n += contextLines - i
	}
	return n
}

func (a Anchor) cited() occurrence { return occurrence{a.From, a.To, -1, a.Around[:1], a.Around[1:]} }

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
			if !yield(occurrence{max(f.numbers[line]-lead, 1), min(f.numbers[line+n-1]+trail, f.Lines), line, above, below}) {
				return
			}
			at, line = end, line+n
		}
	}
}

// nearest finds the copy that is most like the cited one.
func (a Anchor) nearest(f *File) (best occurrence, score similarity, found bool) {
	cited := a.cited()
	for o := range a.copies(f, 1) {
		if s := cited.compare(o); !found || s.betterThan(score) {
			best, score, found = o, s, true
		}
	}
	return best, score, found
}

// Find searches any file for the anchor's text. A whole file, at lines 0 to 0, is there while more than half of it is.
func (a Anchor) Find(f *File) (from, to int, found bool) {
	if a.From == 0 {
		return 0, 0, a.survives(f)
	}
	o, _, found := a.nearest(f)
	return o.from, o.to, found
}

// Follow is Find in a later version of the cited file, where a copy that was there all along does not count.
// It asks for the earlier version only if the text is found.
//
// The diff says which copy became which. It cannot tell when sections that look alike were moved or
// deleted, so the lines around a copy overrule it.
func (a Anchor) Follow(now *File, earlier func() *File) (from, to int, found bool) {
	if a.From == 0 {
		return a.Find(now)
	}
	best, score, found := a.nearest(now)
	if !found {
		return 0, 0, false
	}
	then := earlier()
	cited, twins, context := a.twins(then)
	copies := slices.Collect(a.copies(now, context))
	// A copy at the cited line, between the cited neighbours, has not moved, unless one is gone and a twin has slid there.
	if len(twins) == 0 || (score == similarity{fit: bothNeighbours} && len(copies) > len(twins)) {
		return best.from, best.to, true
	}
	lines, length := diff.Track(slices.Collect(then.lines()), slices.Collect(now.lines())), len(Read(a.Text).numbers)
	tracked, twinAt, lost := lines.Find(cited.index, length), map[int]occurrence{}, []occurrence(nil)
	for _, twin := range twins {
		if index := lines.Find(twin.index, length); index >= 0 {
			twinAt[index] = twin
		} else {
			lost = append(lost, twin)
		}
	}
	score = similarity{fit: -1}
	for _, o := range copies {
		s := cited.compare(o)
		if o.index == tracked {
			s.tracked = 1
		}
		if twin, taken := twinAt[o.index]; s.betterThan(score) && (!taken || s.fit > twin.compare(o).fit) {
			best, score = o, s
		}
	}
	if score.fit < 0 || slices.ContainsFunc(lost, func(twin occurrence) bool { return twin.compare(best).betterThan(score) }) {
		return 0, 0, false
	}
	return best.from, best.to, true
}

// twins tells the cited copy from the other copies in the earlier file, and says how many lines of context they have.
// That file may lack the cited copy, since a run cites what it has yet to commit.
func (a Anchor) twins(then *File) (cited occurrence, twins []occurrence, context int) {
	own, score, _ := a.nearest(then)
	if cited, context = a.cited(), 1; score.fit == bothNeighbours {
		context = contextLines
	}
	for o := range a.copies(then, context) {
		isOwn := o.from == own.from
		if score.fit == 0 { // in repeated lines, the cited ones can straddle two copies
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
