package secrets

import "bytes"

// keywordIndex finds keywords by their first three bytes. The low five bits of each make the
// hash, which so ignores letter case. It takes 64 KB, where an Aho-Corasick table takes megabytes.
type keywordIndex struct {
	bucketOf [1 << 15]uint16 // 0 for none
	buckets  [][]keyword
	rules    int
}

type keyword struct {
	word []byte
	rule int
}

func roll(hash uint, b byte) uint { return (hash<<5 | uint(b&31)) & (1<<15 - 1) }

func indexKeywords(rules []*rule) *keywordIndex {
	index := &keywordIndex{buckets: make([][]keyword, 1), rules: len(rules)}
	for i, r := range rules {
		for _, word := range r.Keywords {
			for third := range byte(32) {
				if len(word) == 2 || word[2]&31 == third {
					index.add(roll(roll(roll(0, word[0]), word[1]), third), keyword{[]byte(word), i})
				}
			}
		}
	}
	return index
}

func (x *keywordIndex) add(hash uint, k keyword) {
	if x.bucketOf[hash] == 0 {
		x.bucketOf[hash] = uint16(len(x.buckets))
		x.buckets = append(x.buckets, nil)
	}
	x.buckets[x.bucketOf[hash]] = append(x.buckets[x.bucketOf[hash]], k)
}

// rulesFor reports for each rule whether text holds one of its keywords. It overlooks a two-letter
// keyword at the very end, where no secret can follow.
func (x *keywordIndex) rulesFor(text []byte) []bool {
	wanted := make([]bool, x.rules)
	var hash uint
	for i, b := range text {
		hash = roll(hash, b)
		bucket := x.bucketOf[hash]
		if bucket == 0 || i < 2 {
			continue
		}
		rest := text[i-2:]
		for _, k := range x.buckets[bucket] {
			if !wanted[k.rule] && len(k.word) <= len(rest) && bytes.EqualFold(rest[:len(k.word)], k.word) {
				wanted[k.rule] = true
			}
		}
	}
	return wanted
}
