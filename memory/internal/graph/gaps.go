package graph

// Gap is a kind of thing that the index holds only in part. An answer that may lack something for it says so.
type Gap int

// The gaps, and what each is named by.
const (
	LargeFile    Gap = iota // a path, whose text is not indexed
	LongMessage             // a commit's hash, of whose message only the start is indexed
	WideCommit              // a commit's hash, which is linked to none of its files
	LongRevision            // a Place's ID, which is linked only to the latest commits of a revision
	DamagedChain            // the ref of a Place, a task, a run or the episodes, of which a record cannot be read
)

// Gaps says which things have which gaps.
type Gaps struct{ g *Graph }

// Set records whether a thing has a gap.
func (gaps Gaps) Set(kind Gap, name string, has bool) {
	if has {
		gaps.g.exec("REPLACE INTO gaps VALUES (?, ?)", kind, name)
	} else {
		gaps.g.exec("DELETE FROM gaps WHERE kind = ? AND name = ?", kind, name)
	}
}

// Has reports whether a thing has a gap.
func (gaps Gaps) Has(kind Gap, name string) bool {
	return value[bool](gaps.g, "SELECT EXISTS (SELECT 1 FROM gaps WHERE kind = ? AND name = ?)", kind, name)
}

// List names the things that have a gap.
func (gaps Gaps) List(kind Gap) []string {
	return rows(gaps.g, column[string], "SELECT name FROM gaps WHERE kind = ? ORDER BY name", kind)
}
