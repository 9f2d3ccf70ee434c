package object

import "bytes"

// ChangedNames lists the names at which two trees differ, without looking into their folders. A name that is a file in
// one and a folder in the other comes twice. It parses only the entries that differ, so it is quick on wide trees.
func ChangedNames(src Source, a, b ID) (names []string, err error) {
	ids, data := [2]ID{a, b}, [2][]byte{}
	for i, id := range ids {
		if !id.IsZero() && id != EmptyTree {
			if data[i], err = ReadAs(src, id, KindTree); err != nil {
				return nil, err
			}
		}
	}
	for len(data[0])+len(data[1]) > 0 {
		if size := entrySize(data[0]); size > 0 && bytes.HasPrefix(data[1], data[0][:size]) {
			data[0], data[1] = data[0][size:], data[1][size:]
			continue
		}
		var first [2]Entry
		for i := range first {
			if len(data[i]) == 0 {
				continue
			}
			parsed, err := parseTree(nil, ids[i], string(data[i][:max(entrySize(data[i]), 1)]))
			if err != nil {
				return nil, err
			}
			first[i] = parsed[0]
		}
		order := compareEntries(first[0], first[1])
		for i, isNext := range [2]bool{order <= 0, order >= 0} {
			if first[i].Exists() && (isNext || !first[1-i].Exists()) {
				data[i] = data[i][entrySize(data[i]):]
				if first[0] != first[1] && (i == 0 || order != 0) { // a mode can be written in two ways
					names = append(names, first[i].Name)
				}
			}
		}
	}
	return names, nil
}

// entrySize is the length of a tree's first entry, or 0 if it has no whole one.
func entrySize(data []byte) int {
	end := bytes.IndexByte(data, 0)
	if size := end + 1 + len(ID{}); end >= 0 && size <= len(data) {
		return size
	}
	return 0
}
