package events

import (
	"fmt"
	"testing"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/proof"
)

func TestMain(m *testing.M) { proof.Main(m) }

func FuzzAPositionIsReadAgainOrRefused(f *testing.F) {
	for _, seed := range []string{"42", " 42.1\n", "1.", "-1", "1.2.3"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		p, err := ParsePosition(typed)
		if err != nil {
			if fault.KindOf(err) != fault.Usage {
				t.Fatal(err)
			}
			return
		}
		spelled := fmt.Sprint(p.Seq)
		if p != End(p.Seq) {
			spelled += fmt.Sprint(".", p.N)
		}
		if again, err := ParsePosition(spelled); again != p || p.Seq < 0 || p.N < 0 {
			t.Errorf("%v is read again as %v: %v", p, again, err)
		}
	})
}
