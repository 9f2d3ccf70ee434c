package diff

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
)

// Decode makes UTF-8 of a text in another encoding, and names that encoding. It goes by the byte order mark, then by the
// declared encoding, and otherwise by the library's guess. UTF-8 and binary content come back as they are, with no name.
func Decode(content []byte, declared string) (text []byte, encoding string) {
	binary := IsBinary(content)
	if !binary && utf8.Valid(content) {
		return content, ""
	}
	found, name, _ := charset.DetermineEncoding(content, "text/plain; charset="+declared)
	// The encoding "replacement" makes one character of a whole file, which would hide it from its reviewer.
	// So would a mark of UTF-16 in front of a script, which a shell still runs. Real UTF-16 looks binary.
	if name == "utf-8" || name == "replacement" || binary != strings.HasPrefix(name, "utf-16") {
		return content, ""
	}
	text, err := found.NewDecoder().Bytes(content)
	if err != nil {
		return content, ""
	}
	return bytes.TrimPrefix(text, []byte("\ufeff")), name
}

// Decode turns both versions into UTF-8, as the function of that name does.
func (v *Versions) Decode(declared string) {
	for i, content := range v.Content {
		v.Content[i], v.Encodings[i] = Decode(content, declared)
	}
}
