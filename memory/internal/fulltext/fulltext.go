// Package fulltext keeps terms in Bleve's Scorch index, and ranks documents by them.
//
// It scores Bleve's postings itself. Each kind of document then has statistics of its own, a score
// depends only on what is indexed and not on the order in which it came, and no match is built for
// the many documents that share only a word or two with a query.
package fulltext

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"

	"github.com/blevesearch/bleve/v2/document"
	"github.com/blevesearch/bleve/v2/index/scorch"
	index "github.com/blevesearch/bleve_index_api"
)

const stampKey = "stamp"

// Index is an open text index, for one goroutine at a time.
type Index struct {
	dir      string
	engine   index.Index
	analysis *index.AnalysisQueue
	batch    *index.Batch
	weight   int
	keys     map[uint64][]int64   // for each segment, the keys that have been looked up
	verified map[string]fileState // segments, by path
}

// Document is a text's terms, in the field for its kind, and the tags that filters select it by.
type Document struct {
	Key   int64 // positive
	Field string
	Terms map[string]int
	Tags  map[string][]string // by field
	// Parts are further texts, by name, that can be searched alone as the field [Subfield] of that name.
	Parts map[string]map[string]int
}

// Length is the number of terms, with repeats.
func (d Document) Length() (n int) {
	for _, count := range d.Terms {
		n += count
	}
	return n
}

// Open opens or creates the index in dir. It fails if a file there is damaged.
func Open(dir string) (*Index, error) {
	verified, err := checkSegments(dir)
	if err != nil {
		return nil, err
	}
	x := &Index{dir: dir, analysis: index.NewAnalysisQueue(1), batch: index.NewBatch(), verified: verified}
	if x.engine, err = scorch.NewScorch(scorch.Name, map[string]any{"path": dir, "bolt_timeout": "1s"}, x.analysis); err == nil {
		err = x.engine.Open()
	}
	if err != nil {
		x.analysis.Close()
		return nil, err
	}
	return x, nil
}

// Close drops what has not been flushed.
func (x *Index) Close() error {
	x.analysis.Close()
	return x.engine.Close()
}

// Put adds or replaces a document at the next Flush.
func (x *Index) Put(d Document) {
	doc := document.NewDocument(documentID(d.Key))
	doc.AddField(counted(d.Field, d.Terms, d.Length()))
	for field, tags := range d.Tags {
		terms := make(map[string]int, len(tags))
		for _, tag := range tags {
			terms[tag] = 1
		}
		doc.AddField(counted(Subfield(d.Field, field), terms, 1))
		x.weight += len(terms)
	}
	for name, terms := range d.Parts {
		if len(terms) > 0 {
			doc.AddField(counted(Subfield(d.Field, name), terms, Document{Terms: terms}.Length()))
			x.weight += len(terms)
		}
	}
	x.weight += 1 + len(d.Terms)
	x.batch.Update(doc)
}

// Delete removes a document at the next Flush.
func (x *Index) Delete(key int64) {
	x.weight++
	x.batch.Delete(documentID(key))
}

// Pending counts the postings that wait for Flush, which is what its memory grows with.
func (x *Index) Pending() int { return x.weight }

// Flush returns once the changes are on the disk, together with a stamp.
func (x *Index) Flush(stamp int) error {
	batch := x.batch
	x.batch, x.weight = index.NewBatch(), 0
	batch.SetInternal([]byte(stampKey), strconv.AppendInt(nil, int64(stamp), 10))
	return x.engine.Batch(batch)
}

// Stamp is that of the last Flush, or 0.
func (x *Index) Stamp() (int, error) {
	reader, err := x.engine.Reader()
	if err != nil {
		return 0, err
	}
	defer reader.Close()
	digits, err := reader.GetInternal([]byte(stampKey))
	if digits == nil {
		return 0, err
	}
	return strconv.Atoi(string(digits))
}

// Subfield keeps the tags and parts of each kind of document apart.
func Subfield(field, name string) string { return field + "." + name }

func documentID(key int64) string { return string(binary.BigEndian.AppendUint64(nil, uint64(key))) }

func parseDocumentID(id string, err error) (int64, error) {
	if err != nil || len(id) != 8 {
		return 0, errors.Join(fmt.Errorf("the text index has a document named %q", id), err)
	}
	return int64(binary.BigEndian.Uint64([]byte(id))), nil
}

// field hands Bleve terms that are already counted.
type field struct {
	*document.TextField
	terms  index.TokenFrequencies
	length int
}

func counted(name string, counts map[string]int, length int) field {
	f := field{document.NewTextFieldWithIndexingOptions(name, nil, nil, index.IndexField), make(index.TokenFrequencies, len(counts)), length}
	frequencies := make([]index.TokenFreq, len(counts))
	for term, count := range counts {
		frequencies[0].SetFrequency(count)
		f.terms[term], frequencies = &frequencies[0], frequencies[1:]
	}
	return f
}

func (f field) Analyze()                                         {}
func (f field) AnalyzedLength() int                              { return f.length }
func (f field) AnalyzedTokenFrequencies() index.TokenFrequencies { return f.terms }
