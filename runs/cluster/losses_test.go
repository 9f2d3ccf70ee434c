package cluster

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestLostWorkersSlowAJobDownAndOnlyCrashesEndIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &Cluster{losses: map[string]losses{}}
		rest := func(job string) (seconds int, err error) {
			began := time.Now()
			err = c.rest(t.Context(), job)
			return int(time.Since(began).Seconds()), err
		}
		var pauses []int
		for range 8 {
			seconds, err := rest("unlucky")
			if err != nil {
				t.Fatal("lost nodes have ended a job:", err)
			}
			pauses = append(pauses, seconds)
			c.noteOutcome("unlucky", true)
		}
		c.noteOutcome("unlucky", false)
		seconds, _ := rest("unlucky")
		if pauses = append(pauses, seconds); !slices.Equal(pauses, []int{0, 1, 2, 4, 8, 15, 15, 15, 0}) {
			t.Errorf("the pauses are %v", pauses)
		}

		for crashes := 1; crashes <= 2*maxCrashes; crashes++ {
			c.noteOutcome("harmful", true)
			c.noteCrash("harmful", errors.New("on ash: killed"))
			if _, err := rest("harmful"); (err != nil && strings.Contains(err.Error(), "5 times in a row; the last was on ash")) != (crashes%maxCrashes == 0) {
				t.Errorf("after %d crashes: %v", crashes, err)
			}
		}
	})
}
