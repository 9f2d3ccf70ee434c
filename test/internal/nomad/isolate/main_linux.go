// Isolate runs a test binary as an ordinary user, in a network that has only its loopback, for `go test -exec`. No process outlasts it.
//
//	isolate [-node] TEST ARG...
//
// The test may make networks of its own inside. With -node it may not, and each of its forges uses a cluster of one large node.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/bailey-forge/bailey/sandbox"
	"github.com/bailey-forge/bailey/test/internal/nomad"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

const nobody = 65534

func main() {
	run := outside
	if os.Getpid() == 1 && os.Getenv(nomad.IsolatedVariable) != "" {
		run = inside
	}
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "isolate:", err)
		os.Exit(1)
	}
}

// outside copies all that the test needs, since another user may be unable to read this one's folders.
func outside(args []string) error {
	dir, err := os.MkdirTemp("", "bailey-cluster-")
	if err != nil {
		return err
	}
	defer sandbox.RemoveAll(dir) //nolint:errcheck // it is a temporary folder
	self, err := os.Executable()
	if err != nil {
		return err
	}
	test := &args[0]
	if *test == "-node" {
		test = &args[1]
	}
	uid, gid := os.Getuid(), os.Getgid()
	if uid == 0 {
		uid, gid = nobody, nobody
	}
	const prepare = `mkdir "$0/bin" "$0/tmp" "$0/node_modules"; cp "$1" "$0/bin/isolate"; cp "$2" "$0/bin/test"; cp "$3" "$0/bin/bailey"; cp "$4" "$0/bin/nomad"
		[ ! -d testdata ] || cp -RL testdata "$0"; chown -R "$5" "$0"`
	if out, err := exec.Command("sh", "-ec", prepare, dir, self, *test, os.Getenv(rig.BinaryVariable), os.Getenv(nomad.ProgramVariable), fmt.Sprint(uid, ":", gid)).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s; scripts/test-cluster sets what is needed", err, out)
	}
	bin := filepath.Join(dir, "bin")
	*test = bin + "/test"
	// The harnesses are too large to copy. A process keeps its working folder, even one that its user has no path to.
	if err := os.Chdir(os.Getenv(rig.HarnessesVariable)); err != nil {
		return err
	}
	cmd := exec.Command(bin+"/isolate", args...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.Env = []string{"PATH=" + bin + ":" + os.Getenv("PATH") + ":" + nomad.SystemPath, "HOME=" + dir, "TMPDIR=" + dir + "/tmp", "BENCH_WORKERS=" + os.Getenv("BENCH_WORKERS"),
		nomad.IsolatedVariable + "=1", rig.BinaryVariable + "=" + bin + "/bailey", nomad.ProgramVariable + "=" + bin + "/nomad", rig.HarnessesVariable + "=" + dir + "/node_modules"}
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNET | unix.CLONE_NEWPID | unix.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}, GidMappings: []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}},
		Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, GidMappingsEnableSetgroups: os.Getuid() == 0, AmbientCaps: nomad.Capabilities,
	}
	return cmd.Run()
}

// inside is the first process of its namespace, so the kernel ends all others with it.
func inside(args []string) error {
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("mount /proc: %w", err)
	}
	if err := unix.Mount("tmpfs", "/run", "tmpfs", 0, ""); err != nil { // where the machine's services have their sockets
		return fmt.Errorf("hide /run: %w", err)
	}
	if err := unix.Mount(".", os.Getenv(rig.HarnessesVariable), "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
		return fmt.Errorf("mount the harnesses: %w", err)
	}
	if err := os.Chdir(os.Getenv("HOME")); err != nil {
		return err
	}
	if err := nomad.PrepareNetwork(); err != nil {
		return err
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{AmbientCaps: nomad.Capabilities}
	var c *nomad.Cluster
	caches := os.Getenv("HOME") + "/nomad/data/bailey"
	if args[0] == "-node" {
		env := os.Environ()
		err := os.Setenv("PATH", os.Getenv("PATH")+":"+os.Getenv(rig.HarnessesVariable)+"/.bin") // as if they were installed on the node
		if err != nil {
			return err
		}
		if c, err = nomad.StartSingle("nomad"); err != nil {
			return err
		}
		cmd = exec.Command(args[1], args[2:]...)
		cmd.Env = slices.Concat(env, []string{rig.FlagsVariable + "=--executor nomad --nomad " + c.URL, rig.NodeVariable + "=" + caches})
	}
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil || c == nil {
		return err
	}
	if forges, _ := os.ReadDir(caches); len(forges) == 0 {
		return errors.New("no worker has run on the cluster")
	}
	return nil
}
