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
	above, below := around(Read(strings.Join(lines[:from-1], "")).squeezed, Read(strings.Join(lines[to:], "")).squeezed, 1)
	return Anchor{From: from, To: to, Text: strings.ToValidUTF8(strings.Join(lines[from-1:to], ""), "\ufffd"),
		Around: [2]uint32{above[0], below[0]}}
}

// around takes what comes before a text, with its last line break, and what comes after, with its first.
// It gives the checksums of the nearest lines, outwards. An end of the file counts as one empty line.
func around(before, after string, lines int) (above, below []uint32) {
	for len(above) < lines && before != "" {
		start := strings.LastIndexByte(before[:len(before)-1], '\n') + 1
		above, before = append(above, checksum(before[start:len(before)-1])), before[:start]
	}
	for line := range strings.SplitSeq(after[1:], "\n") {
		if below = append(below, checksum(line)); len(below) == lines {
			break
		}
	}
	return above, below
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
