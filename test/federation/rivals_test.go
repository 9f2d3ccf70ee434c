package federation

import (
	"sync"
	"testing"
)

func TestConcurrentFollowsMakeOneCopy(t *testing.T) {
	t.Parallel()
	a, b, _ := pair(t, readme)
	b.must("repo", "delete", "demo", "--yes")
	var following sync.WaitGroup
	made := make(chan string, 3)
	for _, name := range []string{"one", "two", "three"} {
		following.Go(func() {
			if b.Admin.Run("repo", "follow", a.name, "demo", "--as", name).Status == 0 {
				made <- name
			}
		})
	}
	following.Wait()
	equal(t, "copies", len(made), 1)
}
