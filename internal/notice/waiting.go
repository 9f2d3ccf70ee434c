package notice

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/internal/text"
)

// Patience is how long someone waits before they are told why.
const Patience = 2 * time.Second

// WhileWaiting writes each new reason for a wait to w, until stop returns. An empty reason is none.
func WhileWaiting(w io.Writer, reason func() string) (stop func()) {
	done := make(chan struct{})
	var telling sync.WaitGroup
	telling.Go(func() {
		for told := ""; ; {
			select {
			case <-time.After(Patience):
			case <-done:
				return
			}
			if why := reason(); why != told && why != "" {
				told = why
				fmt.Fprintln(w, "bailey:", text.Block(why))
			}
		}
	})
	return func() {
		close(done)
		telling.Wait()
	}
}
