package upkeep

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// onSmallDisk gives a forge a file system of 32 MiB, in a mount namespace. It returns the data directory as seen from outside.
func onSmallDisk(t *testing.T, flags ...string) (f *rig.Forge, data string) {
	f = rig.New(t, t.TempDir(), flags...)
	must(t, os.Mkdir(f.Data, 0o700))
	holder := exec.Command("unshare", "--map-root-user", "--mount", "sh", "-ec", `mount -t tmpfs -o size=32m,mode=700 tmpfs "$0"; echo; exec cat`, f.Data)
	stdin, inErr := holder.StdinPipe()
	stdout, outErr := holder.StdoutPipe()
	holder.Stderr = os.Stderr
	must(t, inErr, outErr, holder.Start())
	t.Cleanup(func() { must(t, stdin.Close(), holder.Wait()) })
	_, err := bufio.NewReader(stdout).ReadString('\n')
	must(t, err)
	nsenter, err := exec.LookPath("nsenter")
	must(t, err)
	pid := fmt.Sprint(holder.Process.Pid)
	f.Prepare = func(server *exec.Cmd) {
		server.Path = nsenter
		// As root it would give its sandboxes another user, and the namespace has only one.
		server.Args = append([]string{nsenter, "--target", pid, "--user", "--mount", "--preserve-credentials", "unshare", "--map-user=1000", "--map-group=1000"}, server.Args...)
	}
	f.Start()
	return f, filepath.Join("/proc", pid, "root", f.Data)
}

// fill takes all the room that is left, as a runaway program would.
func fill(t *testing.T, path string) {
	t.Helper()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(t, err)
	defer file.Close()
	if _, err := file.Write(make([]byte, 32<<20)); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk gave %v", err)
	}
}

func expectHealth(t *testing.T, f *rig.Forge, status int, phrase string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+f.HTTP+"/healthz", nil)
	must(t, err)
	request.Close = true
	answer, err := http.DefaultClient.Do(request)
	must(t, err)
	defer answer.Body.Close()
	if body, _ := io.ReadAll(answer.Body); answer.StatusCode != status || !strings.Contains(string(body), phrase) {
		t.Fatalf("/healthz gave %d: %s", answer.StatusCode, body)
	}
}

func TestABackupLeavesOutTheReserve(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	if backup := bailey(t, f, "backup", "--data", f.Data, "-").OK(); len(backup) > 1<<20 {
		t.Errorf("the backup of an empty forge has %d bytes", len(backup))
	}
}

func TestAFullDiskIsNamedAndLeavesRoomToShutAnAgentOut(t *testing.T) {
	t.Parallel()
	f, data := onSmallDisk(t)
	agent, other := f.Admin.Agent("agent-1"), f.Admin.Agent("agent-2")
	f.Seed("demo", rig.Files{"README.md": "A demo.\n"}, agent, other)
	clone := other.Clone("demo")
	clone.Commit("Work", rig.Files{"work.txt": "Some work.\n"})
	expectHealth(t, f, http.StatusOK, "ok")

	filler := filepath.Join(data, "filler")
	fill(t, filler)
	const named = "the forge's disk is full"
	expectHealth(t, f, http.StatusServiceUnavailable, named)
	clone.Git("push", "origin", "HEAD:work").Refused(named)
	agent.Run("task", "open", "demo", "A task").Refused(named)
	agent.Run("token", "create", "mine").Refused(named) // the reserve is not for agents
	f.Admin.Run("login").OK()
	fill(t, filler)
	f.Admin.Run("agent", "disable", agent.Name).OK()
	agent.Run("whoami").Refused("disabled")

	f.Stop()
	fill(t, filler)
	f.Start()
	if got := rig.JSON[api.Actor](f.Admin, "agent", "disable", other.Name); !got.Disabled {
		t.Errorf("after a start on the full disk: %+v", got)
	}

	must(t, os.Remove(filler))
	expectHealth(t, f, http.StatusOK, "ok")
	f.Admin.Run("agent", "enable", other.Name).OK()
	clone.Git("push", "origin", "HEAD:work").OK()
	f.Check("demo")
}

func TestARunThatWakesOnAFullDiskWaitsForRoom(t *testing.T) {
	t.Parallel()
	f, data := onSmallDisk(t, "--max-runs=1")
	f.Seed("demo", rig.Files{"README.md": "A demo.\n"})
	show := func(id string) api.Run { return rig.JSON[api.Run](f.Admin, "run", "show", "demo", id) }
	sleeper := startRun(f.Admin, "sleeper", "set -e; bailey step before -- sh -c 'echo 1 >> steps'; bailey wait go; bailey step after -- sh -c 'echo 2 >> steps'")
	rig.Eventually(t, "the run sleeps", func() bool { return show(sleeper).State == "sleeping" })

	// Another run holds the only slot until the disk is full, so that the first wakes no earlier.
	holder := startRun(f.Admin, "holder", "echo up; while [ $(stat -f -c %a .) -gt 0 ]; do sleep 0.1; done")
	rig.Eventually(t, "the slot is held", func() bool { return strings.Contains(f.Admin.Run("run", "logs", "demo", holder).OK(), "up") })
	f.Admin.Run("run", "send", "demo", sleeper, "go").OK()
	filler := filepath.Join(data, "filler")
	expectItToWait := func() {
		t.Helper()
		tries := func() int { return strings.Count(f.Log(), "run="+sleeper+" error=") }
		before := tries()
		rig.Eventually(t, "the run has met the full disk", func() bool {
			fill(t, filler) // again, since a run that gives up frees its files
			return tries() > before || !show(sleeper).Ended.IsZero()
		})
		if run := show(sleeper); !run.Ended.IsZero() {
			t.Fatalf("on the full disk the run is %s: %s", run.State, run.Reason)
		}
	}
	expectItToWait()
	f.Stop()
	fill(t, filler)
	f.Start()
	expectItToWait()

	must(t, os.Remove(filler))
	f.Admin.Run("run", "cancel", "demo", holder) // unless it has ended
	f.Admin.Run("run", "wait", "demo", sleeper).OK()
	if steps := f.Admin.Run("run", "file", "demo", sleeper, "steps").OK(); steps != "1\n2" || show(sleeper).Attempt != 1 {
		t.Errorf("the steps wrote %q", steps)
	}
	f.Check("demo")
}
