package diff

import "testing"

func TestDecode(t *testing.T) {
	for _, c := range []struct{ content, declared, text, encoding string }{
		{"Grüße", "koi8-r", "Grüße", ""},
		{"Gr\xfc\xdfe", "", "Grüße", "windows-1252"},
		{"\xe4\xe1", "KOI8-R", "ДА", "koi8-r"},
		{"\xff\xfeG\x00r\x00\xfc\x00\n\x00", "koi8-r", "Grü\n", "utf-16le"},
		{"\x00a\x00b\x00c", "UTF-16BE", "abc", "utf-16be"},
		{"\x89PNG\x00\x00\x00\x01", "latin1", "\x89PNG\x00\x00\x00\x01", ""},
		{"\xff\xfe\nrm -rf build\n", "", "\xff\xfe\nrm -rf build\n", ""},
		{"\xff\xfe\xe5\x65\x2c\x67\n\x00", "", "日本\n", "utf-16le"},
		{"rm -rf \xff", "iso-2022-kr", "rm -rf \xff", ""},
	} {
		if text, encoding := Decode([]byte(c.content), c.declared); string(text) != c.text || encoding != c.encoding {
			t.Errorf("%q is %q in %q", c.content, text, encoding)
		}
	}
}
