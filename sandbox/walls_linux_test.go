package sandbox

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// Walls overlap, so each test looks for the effect that only its own wall has, down to the errno.

func TestEveryNamespaceIsNew(t *testing.T) {
	for _, kind := range []string{"user", "mnt", "pid", "net", "ipc", "uts", "cgroup"} {
		host, err := os.Readlink("/proc/self/ns/" + kind)
		check(t, err)
		if _, inside := run(t, Spec{Command: []string{"readlink", "/proc/self/ns/" + kind}}); inside == host || !strings.HasPrefix(inside, kind) {
			t.Errorf("%s: the host has %s, and the sandbox %s", kind, host, inside)
		}
	}
}

func TestTheHostsProcessesAreOutOfSight(t *testing.T) {
	_, got := run(t, Spec{Command: shell("echo $$; echo /proc/[0-9]*")})
	if self, seen, _ := strings.Cut(got, "\n"); seen != "/proc/1 /proc/"+self {
		t.Error(got)
	}
}

func TestTheHostsListenersAreOutOfReach(t *testing.T) {
	readOnly := folder(t)
	for _, c := range []struct{ network, address, want string }{
		{"tcp", "127.0.0.1:0", "ECONNREFUSED"},
		{"unix", fmt.Sprintf("@bailey-test-%d", os.Getpid()), "ECONNREFUSED"},
		{"unix", readOnly + "/s", map[bool]string{true: "EACCES", false: "reached"}[landlockVersion() >= 9]},
	} {
		listener, err := net.Listen(c.network, c.address)
		check(t, err)
		go greet("reached")(listener)
		check(t, Native{}.Own(readOnly))
		address := strings.Replace(listener.Addr().String(), readOnly, "/opt", 1)
		expect(t, Spec{Command: []string{"bailey", "dial", c.network, address}, Mounts: []Mount{{Host: readOnly, Inside: "/opt"}}}, c.want)
		listener.Close()
	}
}

func landlockVersion() uintptr {
	version, _, _ := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	return version
}

func TestOnlyTheListedFilesExist(t *testing.T) {
	workspace, outside := folder(t), write(t, folder(t), "file", "secret")
	check(t, os.Symlink(outside, workspace+"/link"))
	expect(t, Spec{Workspace: workspace, Command: shell("test -e link || test -e " + outside + " || echo none")}, "none")

	for name, allowed := range map[string]string{
		"/":    "bin dev etc home lib lib32 lib64 place proc run sbin tmp usr",
		"/dev": "fd full null ptmx pts random shm stderr stdin stdout tty urandom zero",
		"/etc": `alternatives ca-certificates crypto-policies fonts group hostname hosts java ld.so.cache ld.so.conf ld.so.conf.d
			localtime maven mime.types mtab nsswitch.conf os-release passwd pki protocols services ssl`,
		"/etc/ssl": "cert.pem certs openssl.cnf",
	} {
		_, listing := run(t, Spec{Command: []string{"ls", "-A", name}})
		for entry := range strings.FieldsSeq(listing) {
			if !slices.Contains(strings.Fields(allowed), entry) && !strings.HasPrefix(entry, "java-") {
				t.Errorf("%s holds %s", name, entry)
			}
		}
	}
}

func TestTemporaryFoldersArePrivate(t *testing.T) {
	start(t.Context(), t, Spec{Command: shell("touch /tmp/a /dev/shm/a ~/a && echo && sleep 20")})
	expect(t, Spec{Command: shell("find /tmp /dev/shm ~ -mindepth 1")}, "")
}

func TestHiddenPathsLookEmpty(t *testing.T) {
	toolchain := folder(t)
	write(t, toolchain, "data/keys", "secret")
	write(t, toolchain, "data/places/one/file", "mine")
	alias := filepath.Join(folder(t), "alias")
	check(t, os.Symlink(toolchain+"/data", alias))
	expect(t, Spec{
		Command:   shell("for top in " + toolchain + " /again; do ls -A $top/data; cat $top/token; done; cat file"),
		Workspace: toolchain + "/data/places/one", Toolchains: []string{toolchain}, Mounts: []Mount{{Host: toolchain, Inside: "/again"}},
		Hide: []string{alias, write(t, toolchain, "token", "secret"), toolchain + "/missing", toolchain + "/data/places"},
	}, "mine")
}

func TestMountsStayInside(t *testing.T) {
	toolchain := folder(t)
	server := exec.Command(selfPath, "serve-shared", toolchain, filepath.Dir(write(t, toolchain, "data/keys", "")))
	// As on a systemd host, the server's mounts are shared, here within a namespace of its own.
	if server.SysProcAttr = (&syscall.SysProcAttr{Unshareflags: unix.CLONE_NEWNS}); !isRoot() {
		server.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWNS, AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN},
			UidMappings: []syscall.SysProcIDMap{{ContainerID: 1, HostID: os.Geteuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{ContainerID: 1, HostID: os.Getegid(), Size: 1}},
		}
	}
	if got := play(t, server); got != "new mounts: 0" {
		t.Error(got)
	}
}

func TestMountsAreReadOnlyAndInert(t *testing.T) {
	toolchain := folder(t)
	file := write(t, toolchain, "file", "")
	// Landlock has no say in chmod.
	if _, got := run(t, Spec{Command: []string{"chmod", "600", file}, Toolchains: []string{toolchain}}); !strings.HasSuffix(got, "Read-only file system") {
		t.Errorf("chmod in a toolchain: %s", got)
	}
	_, table := run(t, Spec{Command: []string{"cat", "/proc/self/mountinfo"}})
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		name, options := fields[4], strings.Split(fields[5], ",")
		writable := slices.Contains([]string{WorkspacePath, homePath, "/tmp", "/dev/shm", "/dev/pts", "/proc"}, name)
		if slices.Contains(options, "rw") != writable || !slices.Contains(options, "nosuid") || !slices.Contains(options, "nodev") && !within(name, "/dev") {
			t.Errorf("%s is mounted %s", name, options)
		}
	}
}

func TestFilesAreNeverOwnedByRoot(t *testing.T) {
	workspace := folder(t)
	expect(t, Spec{Workspace: workspace, Command: shell("touch file; chmod ug+s file")}, "")
	var stat unix.Stat_t
	check(t, unix.Stat(workspace+"/file", &stat))
	if stat.Uid == 0 || isRoot() && stat.Gid == 0 {
		t.Errorf("a setuid file belongs to %d:%d", stat.Uid, stat.Gid)
	}
	// Real, effective, saved and file system IDs, in each thread of the first process too.
	expect(t, Spec{Command: shell("grep -hs '^[UG]id' /proc/1/task/*/status /proc/self/status | cut -f2- | sort -u")}, "1000\t1000\t1000\t1000")
	if isRoot() {
		server := exec.Command(selfPath, "serve", workspace, "id -G")
		server.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Groups: []uint32{hostID + 2}}}
		if got := play(t, server); got != "1000" {
			t.Errorf("the command kept the server's groups: %s", got)
		}
	}
}

func TestNothingIsInherited(t *testing.T) {
	t.Setenv("BAILEY_TEST_SECRET", "secret")
	expect(t, Spec{Command: []string{"env"}, Env: []string{"A=b=c", "LANG=C"}},
		"A=b=c\nHOME=/home/sandbox\nLANG=C\nLOGNAME=sandbox\nPATH=/run/bailey/bin:"+systemPath+"\nUSER=sandbox")

	file, err := os.Open(write(t, folder(t), "file", "secret"))
	check(t, err)
	defer file.Close()
	leaky, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD, 200)
	check(t, err)
	defer unix.Close(leaky)
	expect(t, Spec{Command: shell("ls /proc/$$/fd; :")}, "0\n1\n2")
}

func TestTheCommandHasNoPrivilege(t *testing.T) {
	_, status := run(t, Spec{Command: []string{"cat", "/proc/self/status"}})
	for _, want := range []string{"CapInh", "CapPrm", "CapEff", "CapBnd", "CapAmb", "SigIgn"} {
		if !strings.Contains(status, want+":\t0000000000000000\n") {
			t.Errorf("%s is not empty", want)
		}
	}
	expect(t, Spec{Command: shell("grep NoNewPrivs /proc/self/status; cat /proc/sys/user/max_user_namespaces /proc/self/oom_score_adj; ulimit -Hc")},
		"NoNewPrivs:\t1\n0\n1000\n0")
}

func TestTheFirstProcessIsOutOfReach(t *testing.T) {
	// The kernel takes the /proc files of a process that cannot be dumped away from its user.
	expect(t, Spec{Command: shell("test -O /proc/1/mem || echo closed")}, "closed")
	// It handles no signal but SIGURG, so the kernel drops the others.
	expect(t, Spec{Command: shell("grep SigCgt /proc/1/status")}, "SigCgt:\t0000000000400000")
	// It leads a session, which thus has no terminal, and the command leads another.
	expect(t, Spec{Command: shell("cut -d' ' -f6,7 /proc/1/stat; test $(cut -d' ' -f6 /proc/$$/stat) = $$")}, "1 0")
	expect(t, Spec{Command: shell("kill -TERM 1 2>/dev/null && echo sent || echo refused")}, map[bool]string{true: "refused", false: "sent"}[landlockVersion() >= 6])
}

func TestLandlockHoldsWhereMountsDoNot(t *testing.T) {
	if _, got := run(t, Spec{Command: shell("echo name >/proc/self/comm")}); !strings.HasSuffix(got, "Permission denied") {
		t.Errorf("writing to /proc: %s", got)
	}
	// Until exec, this link leads to the server's binary on the host's own, writable mount.
	if _, err := Run(t.Context(), Native{}, Spec{Command: []string{selfPath, "call"}}); err == nil || !strings.Contains(err.Error(), "permission denied") {
		t.Errorf("starting %s: %v", selfPath, err)
	}
}

// The arguments are invalid, so a call that got through would do nothing, and fail in another way.
func TestSeccompRefusesWhatIsNotListed(t *testing.T) {
	const bad = 0x7fffffff
	for name, call := range map[string][]int{
		"unshare":        {unix.SYS_UNSHARE, bad},
		"clone a userns": {unix.SYS_CLONE, unix.CLONE_NEWUSER | unix.CLONE_FS},
		"clone3":         {unix.SYS_CLONE3},
		"setns":          {unix.SYS_SETNS, bad},
		"mount":          {unix.SYS_MOUNT},
		"open_tree":      {unix.SYS_OPEN_TREE, bad, 0, bad},
		"ptrace":         {unix.SYS_PTRACE, bad, bad},
		"keyctl":         {unix.SYS_ADD_KEY},
		"bpf":            {unix.SYS_BPF, bad},
		"io_uring":       {unix.SYS_IO_URING_SETUP},
		"perf":           {unix.SYS_PERF_EVENT_OPEN, 0, 0, 0, bad},
		"userfaultfd":    {unix.SYS_USERFAULTFD, bad},
		"vsock":          {unix.SYS_SOCKET, unix.AF_VSOCK, bad},
		"SCTP":           {unix.SYS_SOCKET, unix.AF_INET, bad&^0xf | unix.SOCK_SEQPACKET},
		"netfilter":      {unix.SYS_SOCKET, unix.AF_NETLINK, bad, unix.NETLINK_NETFILTER},
		"init's limits":  {unix.SYS_PRLIMIT64, 1, unix.RLIMIT_NOFILE, 1},
		"RLIMIT_NPROC":   {unix.SYS_PRLIMIT64, 0, unix.RLIMIT_NPROC, 1},
		"reserve blocks": {unix.SYS_FALLOCATE, bad, unix.FALLOC_FL_KEEP_SIZE},
	} {
		if _, got := run(t, Spec{Command: strings.Fields("bailey call " + strings.Trim(fmt.Sprint(call), "[]"))}); got != "ENOSYS" {
			t.Errorf("%s: %s", name, got)
		}
	}
	expect(t, Spec{Command: strings.Fields(fmt.Sprintln("bailey call", unix.SYS_SOCKET, unix.AF_INET, bad&^0xf|unix.SOCK_STREAM))}, "EINVAL")
}
