package diff

import "iter"

// TooManyForRenames reports whether [Files] has left edited renames in this list as deletions and additions,
// because there were too many to compare.
func TooManyForRenames(files iter.Seq[File]) bool {
	gone, come := 0, 0
	for f := range files {
		switch {
		case f.From.IsFile() && !f.To.Exists():
			gone++
		case f.To.IsFile() && !f.From.Exists():
			come++
		}
	}
	return gone*come > maxRenamePairs
}
