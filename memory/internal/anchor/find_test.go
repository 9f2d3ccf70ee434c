package anchor

import (
	"strings"
	"testing"
)

func FuzzCitedLinesAreFoundAgainInTheirFile(f *testing.F) {
	f.Add("a\n\n b\r\nc\na\n", "moved\n", uint8(1), uint8(1))
	f.Add("p\na\na\na\nq\n", "moved", uint8(2), uint8(1))
	f.Add("a\n\na\na", "moved", uint8(2), uint8(1))
	f.Add("p\na\n\n\n\n\na\na\nq\nr\na\na\ns", "moved", uint8(6), uint8(1))
	f.Add("\ufeffa\xff", "", uint8(0), uint8(0))
	f.Fuzz(func(t *testing.T, content, above string, skip, more uint8) {
		file := Read(content)
		if _, _, found := Whole(content).Find(file); !found {
			t.Fatal("the whole file is not found in itself")
		}
		from := 1 + int(skip)
		to := from + int(more)
		if to > file.Lines {
			return
		}
		cited := Range(content, from, to)
		edited := Read(above + "\n" + strings.TrimPrefix(content, "\ufeff"))
		start, end, found := cited.Follow(edited, func() *File { return file })
		// A byte order mark is dropped only at the start of a file or of cited text.
		if findable := strings.TrimSpace(strings.TrimPrefix(cited.Text, "\ufeff")) != "" && strings.LastIndex(content, "\ufeff") <= 0; findable && !found {
			t.Fatalf("%q is not found", cited.Text)
		}
		if found && (start < 1 || end < start || end > edited.Lines) {
			t.Fatalf("it is at lines %d to %d of %d", start, end, edited.Lines)
		}
	})
}
