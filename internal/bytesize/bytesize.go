// Package bytesize reads a size as a person typed it.
package bytesize

import (
	"errors"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
)

// Parse takes a size above zero. Its errors go after the name of the setting.
func Parse(s string) (int64, error) {
	// The library drops commas, which would make 1,5MB ten times what it says.
	if strings.Contains(s, ",") {
		return 0, errors.New("holds a comma, which is ambiguous; write it like 1.5MB or 20GiB")
	}
	size, err := humanize.ParseBytes(strings.ReplaceAll(s, "_", ""))
	isFractionOfBytes := strings.Contains(s, ".") && !strings.ContainsAny(s, "kKmMgGtT")
	if err != nil || size == 0 || size > math.MaxInt64 || isFractionOfBytes {
		return 0, errors.New("must be a size above zero, such as 10MB, 20GiB or a whole number of bytes")
	}
	return int64(size), nil
}
