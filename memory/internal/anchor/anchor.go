// Package anchor finds cited text again after the file around it has changed.
//
// Spacing, blank lines and line endings never count, so a formatter makes nothing stale.
package anchor

import (
	"cmp"
	"hash/crc32"
	"iter"
	"slices"
	"strings"
)

const (
	sampleSize = 32
	// leastDistinct is the length from which a text that turns up in another file has probably moved there.
	leastDistinct = 16
)

// Anchor is some lines of a file, by their text, or a whole file, by a sample of its lines.
type Anchor struct {
	From int    `json:"from,omitempty"`
	To   int    `json:"to,omitempty"`
	Text string `json:"text,omitempty"`
	// Around holds the checksums of the lines before and after, which tell copies of the text apart.
	Around [2]uint32 `json:"around,omitzero"`
	Sample []Sampled `json:"sample,omitempty"`
}

// Sampled is a line's checksum and length.
type Sampled [2]uint32

// File is a file's content, prepared for searching.
type File struct {
	squeezed string // each line that is not blank, between line breaks
	numbers  []int  // of those lines
	Lines    int
}

// Read prepares a file's content.
func Read(content string) *File {
	f := &File{}
	var squeezed strings.Builder
	squeezed.WriteByte('\n')
	for line := range strings.Lines(strings.TrimPrefix(content, "\ufeff")) {
		f.Lines++
		before := squeezed.Len()
		for field := range strings.FieldsSeq(strings.ToValidUTF8(line, "\ufffd")) {
			squeezed.WriteString(field)
		}
		if squeezed.Len() > before {
			squeezed.WriteByte('\n')
			f.numbers = append(f.numbers, f.Lines)
		}
	}
	f.squeezed = squeezed.String()
	return f
}

// Size is roughly the memory that a File holds.
func (f *File) Size() int { return len(f.squeezed) + 8*len(f.numbers) }

func (f *File) lines() iter.Seq[string] { return strings.FieldsSeq(f.squeezed) }

// Whole anchors a file by the lines with the lowest checksums, which is a fair sample.
func Whole(content string) Anchor {
	var sample []Sampled
	for line := range Read(content).lines() {
		sample = append(sample, Sampled{checksum(line), uint32(len(line))})
	}
	slices.SortFunc(sample, func(a, b Sampled) int { return cmp.Or(cmp.Compare(a[0], b[0]), cmp.Compare(a[1], b[1])) })
	sample = slices.Compact(sample)
	return Anchor{Sample: slices.Clone(sample[:min(len(sample), sampleSize)])}
}

// Range anchors lines that the content has, counted from 1.
func Range(content string, from, to int) Anchor {
	lines := slices.Collect(strings.Lines(content))
	before, after := Read(strings.Join(lines[:from-1], "")), Read(strings.Join(lines[to:], ""))
	return Anchor{From: from, To: to, Text: strings.ToValidUTF8(strings.Join(lines[from-1:to], ""), "\ufffd"),
		Around: around(before.squeezed, after.squeezed)}
}

// around takes what comes before a text, with its last line break, and what comes after, with its first.
func around(before, after string) [2]uint32 {
	before = before[:len(before)-1]
	following, _, _ := strings.Cut(after[1:], "\n")
	return [2]uint32{checksum(before[strings.LastIndexByte(before, '\n')+1:]), checksum(following)}
}

func checksum(line string) uint32 { return crc32.ChecksumIEEE([]byte(line)) }

// Distinct reports whether the anchor's text is worth looking for in unrelated files.
func (a Anchor) Distinct() bool {
	length := len(Read(a.Text).squeezed)
	for _, line := range a.Sample {
		length += int(line[1])
	}
	return length >= leastDistinct
}

// Find says where in a file the anchor is now. A whole file, at lines 0 to 0, is there while more than half of it is.
func (a Anchor) Find(f *File) (from, to int, found bool) {
	if a.From == 0 {
		return 0, 0, a.survives(f)
	}
	cited := Read(a.Text)
	n := len(cited.numbers)
	if n == 0 {
		return 0, 0, false
	}
	lead, trail := cited.numbers[0]-1, cited.Lines-cited.numbers[n-1]
	bestFit, bestDistance := -1, 0
	for at, line := 0, 0; ; {
		skip := strings.Index(f.squeezed[at:], cited.squeezed)
		if skip < 0 {
			return from, to, found
		}
		at, line = at+skip, line+strings.Count(f.squeezed[at:at+skip], "\n")
		end, fit := at+len(cited.squeezed)-1, 0
		for i, sum := range around(f.squeezed[:at+1], f.squeezed[end:]) {
			if sum == a.Around[i] {
				fit++
			}
		}
		start := max(f.numbers[line]-lead, 1)
		if distance := max(start-a.From, a.From-start); fit > bestFit || (fit == bestFit && distance < bestDistance) {
			from, to, found, bestFit, bestDistance = start, min(f.numbers[line+n-1]+trail, f.Lines), true, fit, distance
		}
		at, line = end, line+n
	}
}

func (a Anchor) survives(f *File) bool {
	missing, total, kept := map[uint32]uint32{}, 0, 0
	for _, s := range a.Sample {
		missing[s[0]], total = s[1], total+int(s[1])
	}
	for line := range f.lines() {
		sum := checksum(line)
		kept += int(missing[sum])
		delete(missing, sum)
	}
	return 2*kept > total || total == 0
}
