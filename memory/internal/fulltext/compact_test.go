package fulltext

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/blevesearch/bleve/v2/index/scorch"
)

func TestCompactLeavesNoTermOfARemovedDocument(t *testing.T) {
	for _, segments := range []int{1, 30} {
		dir := filepath.Join(t.TempDir(), "text")
		x, err := Open(dir)
		if err != nil {
			t.Fatal(err)
		}
		x.Put(Document{Key: 100, Field: "text", Terms: map[string]int{"erased": 1, "kept": 1}})
		for i := range segments {
			x.Put(Document{Key: int64(2 + i), Field: "text", Terms: map[string]int{"kept": 1}})
			if err := x.Flush(i); err != nil {
				t.Fatal(err)
			}
		}
		x.Delete(100)
		if err := x.Compact(99); err != nil {
			t.Fatal(err)
		}
		reader, err := x.engine.Reader()
		if err != nil {
			t.Fatal(err)
		}
		terms, err := reader.FieldDict("text") // which also lists those of deleted documents
		if err != nil {
			t.Fatal(err)
		}
		for term, _ := terms.Next(); term != nil; term, _ = terms.Next() {
			if term.Term != "kept" || term.Count != uint64(segments) {
				t.Errorf("%d documents have the term %s", term.Count, term.Term)
			}
		}
		files, _ := filepath.Glob(dir + "*/*.zap")
		if stamp, _ := x.Stamp(); stamp != 99 || len(files) != len(reader.(*scorch.IndexSnapshot).Segments()) {
			t.Errorf("it has the stamp %d and the files %v", stamp, files)
		}
		if err := errors.Join(terms.Close(), reader.Close(), x.Close()); err != nil {
			t.Fatal(err)
		}
	}
}
