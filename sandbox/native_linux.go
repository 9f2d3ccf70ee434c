package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	_ "github.com/bailey-forge/bailey/sandbox/internal/pid1" // takes over the process that launch starts
	"github.com/bailey-forge/bailey/sandbox/internal/wire"
)

const namespaces = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET |
	unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP

// initCapabilities are the first process's. They count only in the new namespaces.
var initCapabilities = []uintptr{
	unix.CAP_SETUID, unix.CAP_SETGID, // to stop being root
	unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SYS_RESOURCE, unix.CAP_SETPCAP, // to build
	unix.CAP_DAC_OVERRIDE,                         // which overlayfs uses in its work folder
	unix.CAP_DAC_READ_SEARCH, unix.CAP_SYS_PTRACE, // to measure
}

// Start implements [Executor].
func (Native) Start(ctx context.Context, spec Spec) (Process, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	var err error
	if spec.Limits, err = spec.Limits.withDefaults(); err != nil {
		return nil, err
	}
	uid, _ := hostOwner()
	plan, err := newPlan(spec, uid)
	if err != nil {
		return nil, err
	}
	p := newProcess(ctx, spec)
	if p.sidecars, err = newSidecars(spec, uid, p.stop); err != nil {
		p.release()
		return nil, err
	}
	if err := launch(p, plan); err != nil {
		p.release()
		return nil, err
	}
	if err := p.begin(plan); err != nil {
		return nil, err
	}
	return p, nil
}

// launch starts the first process, and leaves the server's ends of its descriptors in p.
func launch(p *process, plan *wire.Plan) error {
	var given files // the server's copies of the other ends
	defer given.close()

	p.plan = plan
	descriptors, err := p.connect(&given)
	if err != nil {
		return err
	}
	for _, s := range p.sidecars {
		own, err := s.connect(&given)
		if err != nil {
			return err
		}
		plan.Sidecars = append(plan.Sidecars, wire.Sidecar{FirstFD: int64(wire.ControlFD + len(descriptors)), Count: int64(len(own))})
		descriptors = append(descriptors, own...)
	}

	p.init = &exec.Cmd{
		Path:        "/proc/self/fd/" + strconv.Itoa(wire.BinaryFD),
		Args:        []string{"bailey-sandbox"},
		Env:         []string{wire.Marker + "=1", "GOMAXPROCS=2", "GODEBUG=containermaxprocs=0"},
		Dir:         "/",
		Stderr:      descriptors[wire.StderrFD-wire.ControlFD], // where a crash of the Go runtime would show
		ExtraFiles:  descriptors,
		SysProcAttr: isolation(),
	}
	if p.cgroup = newCgroup(plan.Memory); p.cgroup != nil {
		p.init.SysProcAttr.UseCgroupFD, p.init.SysProcAttr.CgroupFD = true, int(p.cgroup.folder.Fd())
	}
	if err := p.init.Start(); err != nil {
		return launchError(err)
	}
	// The first process waits for its plan, so it does nothing before it has an identity.
	uid, gid := hostOwner()
	if err := mapIdentity(p.init.Process.Pid, uid, gid); err != nil {
		_ = p.init.Process.Kill() // fails only if it is gone already
		p.reap()
		return launchError(err)
	}
	given.close()
	p.sendPlan()
	for _, s := range p.sidecars {
		s.sendPlan()
	}
	return nil
}

func isolation() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{
		// Given ID mappings, Go would fork, which takes longer the more memory the server holds.
		Cloneflags:  namespaces | unix.CLONE_VM | unix.CLONE_VFORK,
		Setsid:      true, // away from the server's terminal
		AmbientCaps: initCapabilities,
	}
}

// mapIdentity makes one host user and group the only ones in a process's new user namespace.
func mapIdentity(pid, uid, gid int) error {
	folder := "/proc/" + strconv.Itoa(pid)
	// Root sheds its supplementary groups inside. The kernel lets nobody else do that.
	if !isRoot() {
		if err := set(folder, "setgroups", "deny"); err != nil {
			return err
		}
	}
	return errors.Join(
		set(folder, "uid_map", fmt.Sprintln(wire.InsideID, uid, 1)),
		set(folder, "gid_map", fmt.Sprintln(wire.InsideID, gid, 1)),
	)
}

// cloneMounts opens a root server's mounts for the first process, which gives up root at once and so
// cannot reach into the data directory or another private folder.
func cloneMounts(plan *wire.Plan, given *files) ([]*os.File, error) {
	if !isRoot() {
		return nil, nil
	}
	var mounts []*os.File
	for i, entry := range plan.Entries {
		if !slices.Contains([]wire.EntryKind{wire.ReadOnly, wire.Writable, wire.Binary, wire.Image}, entry.Kind) || entry.Source == "" {
			continue
		}
		fd, err := unix.OpenTree(unix.AT_FDCWD, entry.Source, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
		if errors.Is(err, unix.EPERM) || errors.Is(err, unix.ENOSYS) {
			return nil, errRootCannotMount
		} else if err != nil {
			return nil, unmountable(entry.Source, err)
		}
		plan.Entries[i].FD = int64(wire.FirstMountFD + len(mounts))
		mounts = append(mounts, given.add(os.NewFile(uintptr(fd), entry.Source)))
	}
	return mounts, nil
}

func controlPair() (*net.UnixConn, *os.File, error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	ours, theirs := os.NewFile(uintptr(fds[0]), "control"), os.NewFile(uintptr(fds[1]), "control")
	defer ours.Close()
	conn, err := net.FileConn(ours)
	if err != nil {
		theirs.Close()
		return nil, nil, err
	}
	return conn.(*net.UnixConn), theirs, nil
}

// files are closed together.
type files []*os.File

func (f *files) add(file *os.File) *os.File {
	*f = append(*f, file)
	return file
}

func (f *files) close() {
	for _, file := range *f {
		file.Close()
	}
}
