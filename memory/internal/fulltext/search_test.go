package fulltext

import (
	"math/rand/v2"
	"reflect"
	"testing"
)

// The same documents rank the same, however they arrived, and a short list is the start of a long one.
func TestRankingDependsOnlyOnTheDocuments(t *testing.T) {
	const count = commonTerm + 1000
	random, documents, corpus := rand.New(rand.NewPCG(1, 2)), make([]Document, count), Corpus{Documents: count}
	for i := range documents {
		documents[i] = Document{Key: int64(i + 1), Field: "text", Terms: map[string]int{"common": 1 + random.IntN(2), string(rune('a' + random.IntN(9))): 1}}
		corpus.Terms += documents[i].Length()
	}
	var results []Result
	for _, batch := range []int{count, 700} {
		x, err := Open(t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		defer x.Close()
		for i, at := range append(random.Perm(count)[:900], random.Perm(count)...) { // some are replaced
			if x.Put(documents[at]); i%batch == 0 || i == count+899 {
				if err := x.Flush(i); err != nil {
					t.Fatal(err)
				}
			}
		}
		for _, limit := range []int{50, count} {
			result, err := x.Search(Query{Field: "text", Terms: []string{"common", "a"}, Model: Model{1.2, 0.5}, Corpus: corpus, Limit: limit})
			if err != nil || len(result.Hits) != limit {
				t.Fatalf("%d hits of %d: %v", len(result.Hits), limit, err)
			}
			result.Hits = result.Hits[:50]
			results = append(results, result)
		}
	}
	for i, result := range results {
		if !reflect.DeepEqual(result, results[0]) {
			t.Errorf("result %d is\n%v\nnot\n%v", i, result, results[0])
		}
	}
}
