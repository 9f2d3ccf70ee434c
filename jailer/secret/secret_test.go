package secret

import (
	"context"
	"strings"
	"testing"
)

const value = "tangerine-marmalade"

func TestBadSecretsAreRefusedWithoutRepeatingThem(t *testing.T) {
	runs, host := []Use{Runs}, []string{"example.com"}
	for i, s := range []Secret{
		{Name: value, Value: value, Uses: runs},
		{Name: "BAILEY_RUN", Value: value, Uses: runs},
		{Name: "https_proxy", Value: value, Uses: runs},
		{Name: "A", Value: value},
		{Name: "A", Value: value, Uses: []Use{value}},
		{Name: "A", Value: "short", Uses: runs},
		{Name: "A", Value: strings.Repeat(value, 500), Uses: runs},
		{Name: "A", Value: value + "\x00x", Uses: runs},
		{Name: "A", Value: value + "\nx", Uses: runs, Hosts: host},
		{Name: "A", Value: value, Uses: runs, Hosts: []string{"*.example.com"}},
		{Name: "A", Value: value, Uses: runs, Hosts: []string{"https://" + value + "@example.com"}},
		{Name: "A", Value: value, Uses: runs, Hosts: host, Header: "Host"},
		{Name: "A", Value: value, Uses: runs, Hosts: host, Header: "X-Key: " + value},
		{Name: "A", Value: value, Uses: runs, Header: "X-Key"},
		{Name: "A", Value: value, Uses: []Use{Images}},
	} {
		if _, err := s.Clean(); err == nil || strings.Contains(err.Error(), value) {
			t.Errorf("case %d: %v", i, err)
		}
	}
}

func TestARemovedValueStaysMaskedWhileItIsLent(t *testing.T) {
	var h Holder
	var logged string
	h.Replace(List{{Name: "KEY", Value: "first line\nsecond line", Uses: []Use{Runs}}}, func(_ context.Context, detail string) error {
		logged = detail
		return nil
	})
	_, release, err := h.Lend(t.Context(), "the run 1", Runs)
	if err != nil || logged != "KEY for the run 1" {
		t.Fatal(err, logged)
	}
	h.Replace(nil, nil)
	if got := h.Mask("a second line"); got != "a [secret]" || !h.Values().Has("first line\nsecond line") || h.Values().Has("second line") {
		t.Errorf("while it is lent: %q", got)
	}
	if release(); h.Values() != nil {
		t.Error("it is still known")
	}
}

func TestNoWordOfAValueShowsInAnUnfinishedText(t *testing.T) {
	var h Holder
	const before, value = "It is ", "correct horse 电池 staple"
	h.Replace(List{{Name: "PHRASE", Value: value}}, nil)
	for end := range len(value) {
		if got := h.MaskUnfinished(before + value[:end]); got != before {
			t.Errorf("%q shows as %q", value[:end], got)
		}
	}
	if got := h.MaskUnfinished(before + value + ", correct?"); got != before+"[secret], correct?" {
		t.Errorf("the whole shows as %q", got)
	}
}
