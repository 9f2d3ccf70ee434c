package reffiles

import (
	"bufio"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sort"
	"strings"

	"github.com/bailey-forge/bailey/refs/object"
)

const nameStart = 2*len(object.ID{}) + len(" ")

// Table is sorted lines of an ID and a name, as in packed-refs. It is searched as it stands, so that opening a
// repository costs no more for refs that nobody asks for.
type Table string

func appendTable(out []byte, refs Refs) []byte {
	for name, id := range refs {
		out = append(hex.AppendEncode(out, id[:]), ' ')
		out = append(append(out, name...), '\n')
	}
	return out
}

// From drops the refs before name.
func (t Table) From(name string) Table {
	lineAt := func(offset int) Table { return t[strings.LastIndexByte(string(t[:offset]), '\n')+1:] }
	return t[sort.Search(len(t), func(offset int) bool { return lineAt(offset).firstName() >= name }):]
}

// Cut takes the first ref off. An empty table gives an empty name.
func (t Table) Cut() (name string, id object.ID, rest Table) {
	if t == "" {
		return "", id, ""
	}
	name = t.firstName()
	id, _ = object.ParseID(string(t[:nameStart-1])) // the checksum has vouched for it
	return name, id, t[nameStart+len(name)+1:]
}

// Get returns a ref's value, or zero.
func (t Table) Get(name string) object.ID {
	if found, id, _ := t.From(name).Cut(); found == name {
		return id
	}
	return object.ID{}
}

func (t Table) firstName() string { return string(t[nameStart:strings.IndexByte(string(t), '\n')]) }

// Exists reports whether a git directory has a ref that is a commit point, and so is loose unless somebody has had git pack it.
func Exists(dir, name string) bool {
	if _, err := os.Stat(filepath.Join(dir, name)); !errors.Is(err, fs.ErrNotExist) {
		return true
	}
	file, err := os.Open(filepath.Join(dir, packedFile))
	if err != nil {
		return false // Load reports it
	}
	defer file.Close()
	// The lines are sorted, and few come before a commit point: no record's chain but memory's.
	for lines := bufio.NewScanner(file); lines.Scan(); {
		if _, ref, _ := strings.Cut(lines.Text(), " "); strings.HasPrefix(ref, "refs/") && ref >= name {
			return ref == name
		}
	}
	return false
}
