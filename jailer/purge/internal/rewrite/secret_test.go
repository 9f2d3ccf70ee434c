package rewrite

import (
	"strings"
	"testing"
)

func TestASecretIsErasedInTheEncodingsThatPagesRead(t *testing.T) {
	for secret, erased := range map[string]string{"correct-horse": "PURGEDxxxxxxx", "Grüße-1234": "PURGEDxxxx"} {
		spellings := SpellingsOf(secret)
		for _, e := range encodings {
			for _, around := range [][2]string{{"", ""}, {"key=", "\n"}, {"€", "€"}} {
				file, _ := e.NewEncoder().String(around[0] + secret + around[1])
				if streamed, err := spellings.StreamHolds(strings.NewReader(file)); err != nil || !streamed || !spellings.In([]byte(file)) {
					t.Errorf("%q is not found in %q: %v", secret, file, err)
				}
				if got, _ := e.NewDecoder().String(spellings.Scrub(file)); got != around[0]+erased+around[1] {
					t.Errorf("in %v, %q becomes %q", e, file, got)
				}
			}
		}
	}
}
