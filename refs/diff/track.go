package diff

// LineMap gives each line of one version of a file its index in another version, or -1 if that lacks it.
type LineMap []int

// Kept maps the lines that the diff leaves alone. As in git's blame, a line that has moved counts as a new one.
func Kept(from, to []string) LineMap {
	kept, shift := make(LineMap, 0, len(from)), 0
	for _, edit := range append(Lines(from, to), Edit{Old: len(from), OldEnd: len(from)}) {
		for len(kept) < edit.Old {
			kept = append(kept, len(kept)+shift)
		}
		for len(kept) < edit.OldEnd {
			kept = append(kept, -1)
		}
		shift = edit.NewEnd - edit.OldEnd
	}
	return kept
}

// Track is [Kept], and also finds a moved line by its text, if neither version has another like it.
// Callers to whom spacing does not matter remove it first.
func Track(from, to []string) LineMap {
	tracked, inFrom, inTo := Kept(from, to), uniqueIndexes(from), uniqueIndexes(to)
	for i, line := range from {
		if moved, found := inTo[line]; found && tracked[i] < 0 && inFrom[line] >= 0 {
			tracked[i] = moved
		}
	}
	return tracked
}

// uniqueIndexes maps each line to its index, or to -1 if it is repeated.
func uniqueIndexes(lines []string) map[string]int {
	indexes := make(map[string]int, len(lines))
	for i, line := range lines {
		if _, repeated := indexes[line]; repeated {
			i = -1
		}
		indexes[line] = i
	}
	return indexes
}

// Find gives the new index of n lines that began at index first, or -1 unless they still stand together.
func (m LineMap) Find(first, n int) int {
	if first < 0 || first+n > len(m) || m[first] < 0 {
		return -1
	}
	for i := range n {
		if m[first+i] != m[first]+i {
			return -1
		}
	}
	return m[first]
}
