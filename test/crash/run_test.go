package crash

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/bailey-forge/bailey/test/internal/rig"
)

// step is a run with one step, which draws a number. A run that was cut short may go on or fail, but its Place
// must agree, and a number that the script has seen must stand.
func step(w world) change {
	c, _ := w.work(nil)
	const script = `bailey step draw -- sh -c 'od -An -N4 -tx4 /dev/urandom > drawn' && cp drawn ~/seen`
	var seen []byte
	return change{
		attempt: func() bool {
			acknowledged := w.awaitRun(w.agent.SSH("run", "start", w.repo, "work", "--wait", "--json", "--", "sh", "-c", script))
			seen = nil
			if copies, _ := filepath.Glob(filepath.Join(w.Data, "runs", w.repo+".*/places/*/home/seen")); len(copies) > 0 {
				seen, _ = os.ReadFile(copies[0])
			} else if acknowledged {
				w.Fatal("the script's copy is not where this test looks for it")
			}
			return acknowledged
		},
		present: func() bool {
			succeeded := false
			for _, run := range w.list("run", "list", w.repo) {
				w.Admin.Run("run", "wait", w.repo, run.ID)
				ended := rig.JSON[listed](w.Admin, "run", "show", w.repo, run.ID)
				succeeded = succeeded || w.allOrNone(ended.State == "succeeded", ended.State == "succeeded" && len(ended.Steps) == 1)
			}
			c.Git("fetch", "origin").OK()
			file := c.Git("cat-file", "blob", "origin/work:drawn")
			return w.allOrNone(succeeded, file.Status == 0, file.Status == 0 && strings.Contains(file.Stdout, string(seen)))
		},
	}
}

// awaitsDisk reports whether a run waits for the disk to recover, which it asks only twice a minute.
func (w world) awaitsDisk() bool {
	log := w.Log()
	return strings.Contains(log[strings.LastIndex(log, "Bailey is running"):], `could not be recorded" repo=`+w.repo+" ")
}

// awaitRun reports whether a run succeeds without waiting for the disk.
func (w world) awaitRun(start *exec.Cmd) bool {
	if err := start.Start(); err != nil {
		w.Fatal(err)
	}
	ended := make(chan error, 1)
	go func() { ended <- start.Wait() }()
	rig.Eventually(w.T, "the run ends or rests", func() bool { return len(ended) > 0 || w.awaitsDisk() })
	_ = start.Process.Kill() // if it is still there
	return <-ended == nil
}
