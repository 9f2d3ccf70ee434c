package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/bailey-forge/bailey/internal/proof"
	"golang.org/x/sys/unix"
)

// TestMain lets the test binary play other parts: a command inside, where it is called bailey, and
// a server that a test can kill or confine.
func TestMain(m *testing.M) {
	if len(os.Args) < 2 || parts[os.Args[1]] == nil {
		proof.Main(m)
		return
	}
	if err := parts[os.Args[1]](os.Args[2:]); err != nil {
		if errno, ok := errors.AsType[unix.Errno](err); ok {
			err = errors.New(unix.ErrnoName(errno))
		}
		fmt.Println(err)
	}
}

var parts = map[string]func(args []string) error{
	"dial": func(args []string) error {
		conn, err := net.Dial(args[0], args[1])
		if err == nil {
			_, err = io.Copy(os.Stdout, conn)
		}
		return err
	},
	"offer": func(args []string) error {
		content, err := os.ReadFile(args[1])
		if err != nil {
			return err
		}
		l, err := net.Listen("tcp", args[0])
		for err == nil {
			var conn net.Conn
			if conn, err = l.Accept(); err == nil {
				_, err = conn.Write(content)
				conn.Close()
			}
		}
		return err
	},
	"crowd": func(args []string) error {
		conns := make([]net.Conn, maxConnections+1)
		for i := range conns {
			var err error
			if conns[i], err = net.Dial("tcp", args[0]); err != nil {
				return err
			}
		}
		_, err := conns[maxConnections-1].Read(make([]byte, 1))
		return err
	},
	"call": func(args []string) error {
		var n [5]uintptr
		for i, arg := range args {
			value, _ := strconv.ParseUint(arg, 10, 64)
			n[i] = uintptr(value)
		}
		_, _, errno := unix.Syscall6(n[0], n[1], n[2], n[3], n[4], 0, 0)
		return errno
	},
	"hold": func(args []string) error {
		defer time.Sleep(time.Minute)
		return holdMemory[args[0]]()
	},
	"probe": func([]string) error { return Native{}.Probe(context.Background()) },
	"probe-without": func(args []string) error {
		call, _ := strconv.Atoi(args[0])
		first, _ := strconv.Atoi(args[1])
		return errors.Join(removeCall(uint32(call), uint32(first)), Native{}.Probe(context.Background()))
	},
	"serve": serve,
	"serve-replaced": func(args []string) error {
		return errors.Join(os.Remove(os.Args[0]), os.WriteFile(os.Args[0], []byte("an upgrade"), 0o755), serve(args))
	},
	"serve-shared": func(args []string) error {
		if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SHARED, ""); err != nil {
			return err
		}
		before, _ := os.ReadFile("/proc/self/mountinfo")
		_, err := Run(context.Background(), Native{}, Spec{Command: []string{"true"}, Toolchains: args[:1], Hide: args[1:]})
		after, _ := os.ReadFile("/proc/self/mountinfo")
		fmt.Println("new mounts:", strings.Count(string(after), "\n")-strings.Count(string(before), "\n"))
		return err
	},
}

func serve(args []string) error {
	_, err := Run(context.Background(), Native{}, Spec{Workspace: args[0], Command: shell(args[1]), Stdout: os.Stdout, Stderr: os.Stdout})
	return err
}

// removeCall makes this process and its children see a kernel without one system call, given
// its number and first argument.
func removeCall(number, first uint32) error {
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ, K: number, Jf: 3},
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: 16},
		{Code: unix.BPF_JMP | unix.BPF_JEQ, K: first, Jf: 1},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW},
	}
	runtime.LockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}

// play runs a part on the host, and returns what it printed.
func play(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return strings.TrimSpace(string(output))
}

// copyOfSelf writes through a child, because a file that this process held open for writing while
// another test forked could not be executed.
func copyOfSelf(t *testing.T, folder string, mode os.FileMode) string {
	t.Helper()
	self, err := os.Executable()
	check(t, err)
	name := filepath.Join(folder, "server")
	play(t, exec.Command("cp", self, name))
	check(t, os.Chmod(name, mode))
	return name
}

// TestAsAnOrdinaryUser repeats the suite with no rights and no way to gain any, as under the systemd unit. An ordinary user's run is that already.
func TestAsAnOrdinaryUser(t *testing.T) {
	t.Parallel()
	if !isRoot() {
		if uid, _ := hostOwner(); uid != os.Geteuid() {
			t.Errorf("sandboxes run as %d", uid)
		}
		return
	}
	const user = hostID + 1
	home := t.TempDir()
	check(t, os.Chmod(filepath.Dir(home), 0o755))
	check(t, os.Chown(home, user, user))
	suite := exec.CommandContext(t.Context(), "setpriv", fmt.Sprint("--reuid=", user), fmt.Sprint("--regid=", user), "--clear-groups",
		"--no-new-privs", "--bounding-set=-all", copyOfSelf(t, home, 0o755), "-test.timeout=5m")
	suite.Dir, suite.Env = home, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "TMPDIR=" + home}
	if output := play(t, suite); !strings.Contains(output, "PASS") {
		t.Error(output)
	}
}
