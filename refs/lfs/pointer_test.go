package lfs

import (
	"bytes"
	"strings"
	"testing"
)

var (
	digits  = strings.Repeat("4d7a", 16)
	pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:" + digits + "\nsize 12345\n"
)

func TestPointers(t *testing.T) {
	for content, want := range map[string]bool{
		pointer: true,
		strings.ReplaceAll(pointer, "\n", "\r\n"):                          true,
		strings.Replace(pointer, "oid", "ext-0-zip sha256:00\noid", 1):     true,
		strings.Replace(pointer, digits, "../../../../../../forge_key", 1): false,
		"A pointer looks like this:\n" + pointer:                           false,
		pointer + "and more":                                               false,
	} {
		if pointer, ok := ParsePointer([]byte(content)); ok != want || ok && (pointer.OID.String() != digits || !MayBePointer(int64(len(content)))) {
			t.Errorf("%q gives %q, %v", content, pointer.OID, ok)
		}
	}
}

func FuzzParsePointer(f *testing.F) {
	f.Add([]byte(pointer))
	f.Fuzz(func(t *testing.T, content []byte) {
		pointer, ok := ParsePointer(content)
		if _, err := ParseOID(pointer.OID.String()); ok != (err == nil) || !bytes.Contains(content, []byte(pointer.OID.String())) {
			t.Errorf("got %q, %v", pointer.OID, ok)
		}
	})
}
