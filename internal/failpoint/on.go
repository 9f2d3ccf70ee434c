//go:build failpoints

package failpoint

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// A test steers through three files in this folder. It writes "plan": a failure, a space and a
// step. From then on each step is added to "steps", and "fired" appears when the plan's is reached.
var control = os.Getenv("BAILEY_FAILPOINTS")

var (
	mu sync.Mutex

	upToRepo    = regexp.MustCompile(`^.*\.git(/|$)`)
	randomParts = regexp.MustCompile(`\b([0-9a-f]{38,40}|[a-z2-7]{12}|[0-9]{3,}|[0-9a-f]{2})\b`)
)

func reach(verb, path string) error {
	mu.Lock()
	defer mu.Unlock()
	plan, err := os.ReadFile(filepath.Join(control, "plan"))
	if control == "" || err != nil {
		return nil
	}
	failure, target, _ := strings.Cut(string(plan), " ")
	fired := filepath.Join(control, "fired")
	if record(verb, path) != target {
		// A full disk stays full, though it still lets files be flushed and removed.
		if _, err := os.Stat(fired); err == nil && failure == "full" && verb != "sync" && verb != "remove" {
			return syscall.ENOSPC
		}
		return nil
	}
	must(os.WriteFile(fired, nil, 0o600))
	switch failure {
	case "crash":
		must(syscall.Kill(os.Getpid(), syscall.SIGKILL))
		select {}
	case "full":
		return syscall.ENOSPC
	}
	return syscall.EIO
}

// record gives a step a name that is the same in every run, such as "rename objects/*/* #2".
func record(verb, path string) string {
	log := filepath.Join(control, "steps")
	kind := verb + " " + randomParts.ReplaceAllString(upToRepo.ReplaceAllString(path, "./"), "*") + " #"
	earlier, _ := os.ReadFile(log)
	name := fmt.Sprint(kind, strings.Count(string(earlier), kind)+1)
	must(os.WriteFile(log, slices.Concat(earlier, []byte(name+"\n")), 0o600))
	return name
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
