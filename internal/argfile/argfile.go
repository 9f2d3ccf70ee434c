// Package argfile reads a file that a command line names.
package argfile

import (
	"io"
	"os"
)

// Read reads up to one byte past limit, so that a parser can tell that there was more. "-" is standard input.
func Read(path string, limit int64) ([]byte, error) {
	file := os.Stdin
	if path != "-" {
		var err error
		if file, err = os.Open(path); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	return io.ReadAll(io.LimitReader(file, limit+1))
}
