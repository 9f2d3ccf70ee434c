package fulltext

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sort"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/blevesearch/bleve/v2/index/scorch"
	index "github.com/blevesearch/bleve_index_api"
)

// commonTerm is the number of documents past which a term brings in no more candidates, once rarer terms have found enough.
const commonTerm = 5000

// HeldTerms is how many of a query's terms a [Hit] says whether it holds.
const HeldTerms = 64

// Query ranks the documents of one field by BM25.
type Query struct {
	Field   string
	Terms   []string  // with none, all that pass the filters match
	Weights []float64 // of the terms; 1 if left out
	Model   Model
	Corpus  Corpus
	Filters []Filter
	// Accept, if set, selects documents by which of the first 64 terms they hold.
	Accept func(held uint64) bool
	Limit  int
	// MaxHolders, if set, leaves out the terms that more documents hold, which bounds the time however many there are.
	MaxHolders int
}

// Model holds BM25's two constants. With the zero Model, only which terms a document holds counts.
type Model struct {
	Saturation float64 // k1: how much a repeated term still adds
	Length     float64 // b: how much a long text is held back
}

// Corpus is the size of a field.
type Corpus struct{ Documents, Terms int }

// Filter passes the documents that have a tag which Match accepts.
type Filter struct {
	Field string
	Match func(tag string) bool
}

// Hit is a document that matches.
type Hit struct {
	Key   int64
	Score float64
	Held  uint64 // a bit for each of the first 64 terms
}

// Result is the best hits, with equal scores in falling order of key.
type Result struct {
	Hits   []Hit
	Rarity []float64 // of each term: its inverse document frequency
}

// Rarity is the inverse document frequency of a term that some of the documents hold.
func Rarity(holders, documents int) float64 {
	return math.Log(1 + (float64(documents-holders)+0.5)/(float64(holders)+0.5))
}

// candidate is a hit by Bleve's own number, which changes as segments merge.
type candidate struct {
	number uint32
	score  float32
	held   uint64
}

type search struct {
	Query
	reader      index.IndexReader
	found, next []candidate // in order of number
	passing     *roaring.Bitmap
}

// Search sees what has been flushed.
func (x *Index) Search(q Query) (result Result, err error) {
	s := &search{Query: q}
	if s.reader, err = x.engine.Reader(); err != nil {
		return result, err
	}
	defer s.reader.Close()
	if err := s.filter(); err != nil {
		return result, err
	}
	if s.passing != nil && s.passing.IsEmpty() {
		return result, nil
	}
	if result.Rarity, err = s.score(); err != nil {
		return result, err
	}
	if q.Accept != nil {
		s.found = slices.DeleteFunc(s.found, func(c candidate) bool { return !q.Accept(c.held) })
	}
	result.Hits, err = x.best(s.reader.(*scorch.IndexSnapshot), s.found, q.Limit)
	return result, err
}

func (s *search) filter() error {
	for _, f := range s.Filters {
		tagged, err := s.tagged(f)
		if err != nil {
			return err
		}
		if s.passing != nil {
			tagged.And(s.passing)
		}
		s.passing = tagged
	}
	if len(s.Terms) == 0 && s.passing != nil {
		for number := range roaring.Values(s.passing) {
			s.found = append(s.found, candidate{number: number})
		}
	}
	return nil
}

func (s *search) tagged(f Filter) (*roaring.Bitmap, error) {
	field := Subfield(s.Field, f.Field)
	tags, err := s.reader.FieldDict(field)
	if err != nil {
		return nil, err
	}
	defer tags.Close()
	for tagged := roaring.New(); ; {
		tag, err := tags.Next()
		if tag == nil || err != nil {
			return tagged, err
		}
		if !f.Match(tag.Term) {
			continue
		}
		postings, err := s.reader.TermFieldReader(context.Background(), []byte(tag.Term), field, false, false, false)
		if err != nil {
			return nil, err
		}
		p, err := postings.Next(nil)
		for ; p != nil; p, err = postings.Next(p) {
			tagged.Add(uint32(p.ID.Value()))
		}
		if err := errors.Join(err, postings.Close()); err != nil {
			return nil, err
		}
	}
}

func (s *search) score() ([]float64, error) {
	postings, order := make([]index.TermFieldReader, len(s.Terms)), make([]int, len(s.Terms))
	counts, rarity := make([]int, len(s.Terms)), make([]float64, len(s.Terms))
	for i, term := range s.Terms {
		var err error
		if postings[i], err = s.reader.TermFieldReader(context.Background(), []byte(term), s.Field, true, true, false); err != nil {
			return nil, err
		}
		defer postings[i].Close()
		order[i], counts[i] = i, int(postings[i].Count())
		rarity[i] = Rarity(counts[i], s.Corpus.Documents)
	}
	slices.SortStableFunc(order, func(a, b int) int { return counts[a] - counts[b] })
	for _, i := range order {
		if counts[i] == 0 || (s.MaxHolders > 0 && counts[i] > s.MaxHolders) {
			continue
		}
		t := term{postings[i], 1 << i, rarity[i]}
		if s.Weights != nil {
			t.weight *= s.Weights[i]
		}
		add := s.merge
		if counts[i] > commonTerm && len(s.found) >= s.Limit && s.Accept == nil {
			add = s.probe
		}
		if err := add(t); err != nil {
			return nil, err
		}
	}
	return rarity, nil
}

type term struct {
	postings index.TermFieldReader
	bit      uint64
	weight   float64
}

func (s *search) addScore(c *candidate, t term, p *index.TermFieldDoc) {
	k, b, count := s.Model.Saturation, s.Model.Length, float64(p.Freq)
	length := float64(s.Corpus.Documents) / (p.Norm * p.Norm * float64(s.Corpus.Terms)) // against the average
	c.score += float32(t.weight * count * (k + 1) / (count + k*(1-b+b*length)))
	c.held |= t.bit
}

// merge scores every document that holds a term.
func (s *search) merge(t term) error {
	merged, rest := slices.Grow(s.next[:0], len(s.found)+int(t.postings.Count())), s.found
	p, err := t.postings.Next(nil)
	for ; p != nil; p, err = t.postings.Next(p) {
		c := candidate{number: uint32(p.ID.Value())}
		if s.passing != nil && !s.passing.Contains(c.number) {
			continue
		}
		for len(rest) > 0 && rest[0].number < c.number {
			merged, rest = append(merged, rest[0]), rest[1:]
		}
		if len(rest) > 0 && rest[0].number == c.number {
			c, rest = rest[0], rest[1:]
		}
		s.addScore(&c, t, p)
		merged = append(merged, c)
	}
	merged = append(merged, rest...)
	s.found, s.next = merged, s.found
	return err
}

// probe scores only the documents that are candidates already.
func (s *search) probe(t term) (err error) {
	var p *index.TermFieldDoc
	var target index.IndexInternalID
	for i := range s.found {
		number := uint64(s.found[i].number)
		if p == nil || p.ID.Value() < number {
			target = index.NewIndexInternalID(target, number)
			if p, err = t.postings.Advance(target, p); p == nil {
				return err
			}
		}
		if p.ID.Value() == number {
			s.addScore(&s.found[i], t, p)
		}
	}
	return nil
}

// best looks up the keys of only those candidates that could be among the first.
func (x *Index) best(snapshot *scorch.IndexSnapshot, found []candidate, limit int) ([]Hit, error) {
	least := threshold(found, limit)
	known := x.keys
	x.keys = map[uint64][]int64{}
	var hits []Hit
	var first uint32
	for _, segment := range snapshot.Segments() {
		size, keys := uint32(segment.Segment().Count()), known[segment.Id()]
		if keys == nil {
			keys = make([]int64, size)
		}
		x.keys[segment.Id()] = keys
		for ; len(found) > 0 && found[0].number < first+size; found = found[1:] {
			c := found[0]
			if c.score < least {
				continue
			}
			key := &keys[c.number-first]
			if *key == 0 {
				var err error
				if *key, err = parseDocumentID(snapshot.ExternalID(index.NewIndexInternalID(nil, uint64(c.number)))); err != nil {
					return nil, err
				}
			}
			hits = append(hits, Hit{*key, float64(c.score), c.held})
		}
		first += size
	}
	return firstOf(hits, limit), nil
}

// threshold is the lowest score among the best n.
func threshold(found []candidate, n int) float32 {
	if len(found) <= n {
		return 0
	}
	top := make([]float32, n) // rising
	for _, c := range found {
		if c.score > top[0] {
			at := sort.Search(n, func(i int) bool { return top[i] >= c.score }) - 1
			copy(top, top[1:at+1])
			top[at] = c.score
		}
	}
	return top[0]
}

// firstOf sorts no more than it must: thousands of documents may tie.
func firstOf(hits []Hit, n int) []Hit {
	order := func(a, b Hit) int {
		if a.Score != b.Score {
			return cmp.Compare(b.Score, a.Score)
		}
		return cmp.Compare(b.Key, a.Key)
	}
	var kept []Hit
	var last *Hit
	for _, hit := range slices.Backward(hits) {
		if last != nil && order(hit, *last) > 0 {
			continue
		}
		if kept = append(kept, hit); len(kept) == 2*n {
			slices.SortFunc(kept, order)
			kept, last = kept[:n], &kept[n-1]
		}
	}
	slices.SortFunc(kept, order)
	return kept[:min(len(kept), n)]
}
