package rig

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Forge is a `bailey serve` process.
type Forge struct {
	Dir       string // holds the data directory, the log, keys and clones
	Data      string
	SSH, HTTP string // addresses, which survive a restart
	Admin     *Actor
	Flags     []string // for the next start
	// Prepare may change the server's command before each start.
	Prepare func(*exec.Cmd)

	t      testing.TB
	server *exec.Cmd
	exited chan struct{}
}

// Start runs a new forge, whose admin is named admin, until the test ends.
func Start(t testing.TB, flags ...string) *Forge {
	t.Helper()
	f := New(t, t.TempDir(), flags...)
	f.Start()
	return f
}

// New describes a forge in dir without starting it.
func New(t testing.TB, dir string, flags ...string) *Forge {
	t.Helper()
	f := &Forge{Dir: dir, Data: filepath.Join(dir, "data"), SSH: Reserve(t), HTTP: Reserve(t), Flags: append(strings.Fields(os.Getenv(FlagsVariable)), flags...), t: t}
	f.Admin = f.Stranger("admin")
	t.Cleanup(func() {
		if !t.Failed() {
			f.stopNow()
		}
		if f.Kill(); strings.Contains(f.Log(), "WARNING: DATA RACE") {
			t.Error("the forge has a data race")
		}
		if t.Failed() {
			t.Logf("the forge's log:\n%s", f.Log())
		}
	})
	return f
}

var welcome = regexp.MustCompile(`ssh://git@\S+(:\d+)[^\n]*\n\s*http\s.*?(\d+\.\d+\.\d+\.\d+:\d+)`)

// Start runs the server, again if it has been stopped.
func (f *Forge) Start() {
	f.t.Helper()
	log, err := os.OpenFile(filepath.Join(f.Dir, "server.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		f.t.Fatal(err)
	}
	defer log.Close()
	before := len(f.Log())
	f.server = exec.Command(Binary(f.t), append([]string{
		"serve", "--data", f.Data, "--ssh", f.SSH, "--http", f.HTTP, "--admin", f.Admin.Name, "--admin-key", f.Admin.Key + ".pub",
	}, f.Flags...)...)
	f.server.Stdout, f.server.Stderr = log, log
	f.server.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + f.Dir, raceOptions}
	if f.Prepare != nil {
		f.Prepare(f.server)
	}
	if err := f.server.Start(); err != nil {
		f.t.Fatal(err)
	}
	server, exited := f.server, make(chan struct{})
	f.exited = exited
	go func() {
		_ = server.Wait()
		close(exited)
	}()
	Eventually(f.t, "the forge starts", func() bool {
		if !f.running() {
			f.t.Fatalf("the forge did not start:\n%s", f.Log()[before:])
		}
		found := welcome.FindStringSubmatch(f.Log()[before:])
		if found != nil {
			f.SSH, f.HTTP = "127.0.0.1"+found[1], found[2]
		}
		return found != nil
	})
}

func (f *Forge) running() bool {
	select {
	case <-f.exited:
		return false
	default:
		return f.server != nil && f.server.Process != nil
	}
}

// Pid is the server's process.
func (f *Forge) Pid() int { return f.server.Process.Pid }

// Signal sends a signal, and does not wait.
func (f *Forge) Signal(signal syscall.Signal) {
	if f.running() {
		_ = f.server.Process.Signal(signal)
	}
}

// Wait returns the server's exit status.
func (f *Forge) Wait() int {
	<-f.exited
	return f.server.ProcessState.ExitCode()
}

// Stop ends the server in good order, and fails the test if it leaves a process behind.
func (f *Forge) Stop() {
	f.t.Helper()
	children := f.descendants()
	f.Signal(syscall.SIGTERM)
	if status := f.Wait(); status != 0 {
		f.t.Fatalf("the forge stopped with status %d", status)
	}
	f.mustHaveEnded(children)
}

// stopNow is Stop for a server that may still have work, which a second signal cuts short.
func (f *Forge) stopNow() {
	children := f.descendants()
	for deadline := time.Now().Add(hangTimeout); f.running(); time.Sleep(10 * time.Millisecond) {
		if f.Signal(syscall.SIGTERM); time.Now().After(deadline) {
			f.Signal(syscall.SIGQUIT) // so that its log shows what it waits for
			f.Wait()
			f.t.Error("the forge does not stop")
		}
	}
	f.mustHaveEnded(children)
}

// Kill gives the server no chance to clean up.
func (f *Forge) Kill() {
	if f.running() {
		f.Signal(syscall.SIGKILL)
		f.Wait()
	}
}

// Log is all that the server has printed.
func (f *Forge) Log() string {
	log, _ := os.ReadFile(filepath.Join(f.Dir, "server.log"))
	return string(log)
}

// URL is a repository's address over SSH.
func (f *Forge) URL(repo string) string { return "ssh://git@" + f.SSH + "/" + repo }

// Seed creates a repository whose trunk, main, has these files, and makes the actors writers.
// It returns the admin's clone.
func (f *Forge) Seed(repo string, files Files, writers ...*Actor) *Clone {
	f.t.Helper()
	f.Admin.Run("repo", "create", repo).OK()
	for _, writer := range writers {
		f.Admin.Run("repo", "grant", repo, writer.Name, "writer").OK()
	}
	c := f.Admin.Clone(repo)
	c.Commit("Start", files)
	c.Git("push", "origin", "HEAD:main").OK()
	return c
}

// Check fails the test unless a fresh clone passes git's and Bailey's checks. A follower's ledger is signed by its home.
func (f *Forge) Check(repo string, homes ...*Forge) {
	f.t.Helper()
	c := f.Admin.Clone(repo, "--mirror")
	c.Git("fetch", "--prune", "origin", "+refs/*:refs/*", "+refs/bailey/*:refs/bailey/*").OK() // together, since a branch may have moved
	c.Git("fsck", "--strict").OK()
	var keys []string
	for _, signer := range append(homes, f) {
		keys = append(keys, signer.Admin.Run("forge", "key").OK())
	}
	c.Write(Files{"forge.pub": strings.Join(keys, "\n")})
	Run(f.t, f.Admin.Command(c.Dir, Binary(f.t), "verify", ".", "--forge-key", "forge.pub")).OK()
}

// Indexed waits until a repository's index has caught up with its ledger.
func (f *Forge) Indexed(repo string) {
	f.t.Helper()
	Eventually(f.t, "the index catches up", func() bool {
		return strings.Contains(f.Admin.Run("index", "status", repo).OK(), "up to date")
	})
}

// Introduce has the forge pin another as its peer.
func (f *Forge) Introduce(name string, other *Forge, flags ...string) {
	f.t.Helper()
	f.Admin.Run(append([]string{"peer", "add", name, "ssh://" + other.SSH, "--key", other.Admin.Run("forge", "key").OK()}, flags...)...).OK()
}

// Ulimit starts the server, from now on, under a limit of the shell's such as "-n 200".
func (f *Forge) Ulimit(limit string) {
	f.Prepare = func(cmd *exec.Cmd) {
		cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", "ulimit " + limit + ` && exec "$0" "$@"`}, cmd.Args...)
	}
}
