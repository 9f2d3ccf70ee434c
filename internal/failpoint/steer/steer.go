// Package steer lets a test fail one step of another process, through files in a folder.
//
// The test writes "plan": a failure (crash, full, io or skip), a space and a step. From then on each step is
// added to "steps" as it begins and to "ended" as it ends, and "fired" appears when the plan's is reached.
package steer

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"

	"github.com/bailey-forge/bailey/internal/failpoint"
)

// Variable names the folder.
const Variable = "BAILEY_FAILPOINTS"

var (
	upToRepo    = regexp.MustCompile(`^.*?\.git(/|$)|^.*/data(/|$)`)
	randomParts = regexp.MustCompile(`\b([0-9a-f]{38,64}|[A-Z2-7]{26}|[0-9a-f]{11}[a-z2-7]{7}|[a-z2-7]{12}|[0-9a-f]{8}|[0-9]{3,}|[0-9a-f]{2})\b`)
)

// Kind is what a step is called in every run, such as "rename ./objects/*/*". Its name adds " #2" for the second of its kind.
func Kind(verb, path string) string {
	return verb + " " + randomParts.ReplaceAllString(upToRepo.ReplaceAllString(path, "./"), "*")
}

// Install hands this process's failpoints to the test that started it, if one did.
func Install() {
	if dir := os.Getenv(Variable); dir != "" {
		failpoint.Intercept = (&control{dir: dir}).do
	}
}

type control struct {
	dir string
	mu  sync.Mutex
}

func (c *control) do(verb, path string, step func() error) error {
	plan, err := os.ReadFile(filepath.Join(c.dir, "plan"))
	if err != nil {
		return step()
	}
	name, err := c.begin(verb, path, string(plan))
	defer c.add("ended", name)
	if string(plan) == "skip "+name {
		return nil
	} else if err != nil {
		return &os.PathError{Op: verb, Path: path, Err: err}
	}
	return step()
}

func (c *control) begin(verb, path, plan string) (name string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	kind := Kind(verb, path) + " #"
	earlier, _ := os.ReadFile(filepath.Join(c.dir, "steps"))
	name = fmt.Sprint(kind, strings.Count(string(earlier), kind)+1)
	c.add("steps", name)
	failure, target, _ := strings.Cut(plan, " ")
	if name != target {
		// A full disk stays full, though it still lets files be flushed and removed.
		if _, err := os.Stat(filepath.Join(c.dir, "fired")); err == nil && failure == "full" && verb != "sync" && verb != "remove" {
			return name, syscall.ENOSPC
		}
		return name, nil
	}
	switch c.add("fired", name); failure {
	case "crash":
		must(syscall.Kill(os.Getpid(), syscall.SIGKILL))
		select {}
	case "full":
		return name, syscall.ENOSPC
	}
	return name, syscall.EIO
}

func (c *control) add(log, line string) {
	file, err := os.OpenFile(filepath.Join(c.dir, log), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(err)
	_, err = fmt.Fprintln(file, line)
	must(errors.Join(err, file.Close()))
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
