//go:build seccompgen

package main

import (
	"strings"

	seccomp "github.com/seccomp/libseccomp-golang"
	"golang.org/x/sys/unix"
)

// Absent on purpose: mounts, namespaces, chroot, ptrace and other access to a process's memory,
// keyrings, bpf, perf, io_uring, userfaultfd, fanotify, file handles, modules, clocks and swap.
var always = []string{
	// Descriptors.
	`read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 lseek close close_range
	dup dup2 dup3 fcntl flock ioctl pipe pipe2 sendfile splice tee copy_file_range
	fsync fdatasync sync syncfs sync_file_range fadvise64 readahead
	io_setup io_destroy io_submit io_cancel io_getevents io_pgetevents`,

	// Files. The kernel itself keeps mknod to FIFOs and sockets.
	`open openat openat2 creat access faccessat faccessat2 stat lstat fstat newfstatat statx statfs fstatfs
	getdents getdents64 getcwd chdir fchdir mkdir mkdirat rmdir mknod mknodat rename renameat renameat2
	link linkat unlink unlinkat symlink symlinkat readlink readlinkat truncate ftruncate umask
	chmod fchmod fchmodat chown fchown lchown fchownat utime utimes utimensat futimesat
	getxattr lgetxattr fgetxattr listxattr llistxattr flistxattr
	setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr
	inotify_init inotify_init1 inotify_add_watch inotify_rm_watch`,

	// Memory.
	`brk mmap munmap mremap mprotect madvise mincore msync mlock mlock2 munlock mlockall munlockall
	membarrier memfd_create pkey_alloc pkey_free pkey_mprotect get_mempolicy`,

	// Processes and threads.
	`fork vfork execve execveat exit exit_group wait4 waitid getpid getppid gettid
	getpgid setpgid getpgrp getsid setsid pidfd_open prctl arch_prctl set_tid_address rseq
	set_robust_list futex futex_waitv getrlimit getrusage times getpriority setpriority ioprio_get ioprio_set
	sched_yield sched_getaffinity sched_setaffinity sched_getparam sched_setparam sched_getattr sched_setattr
	sched_getscheduler sched_setscheduler sched_get_priority_max sched_get_priority_min sched_rr_get_interval`,

	// Identity. Only one user and group exist, and no capability can be gained.
	`getuid geteuid getresuid getgid getegid getresgid getgroups capget capset
	setuid setreuid setresuid setfsuid setgid setregid setresgid setfsgid setgroups`,

	// Signals.
	`kill tkill tgkill pidfd_send_signal rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend
	rt_sigtimedwait rt_sigqueueinfo rt_tgsigqueueinfo sigaltstack signalfd signalfd4 pause restart_syscall`,

	// Waiting and time.
	`poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2
	eventfd eventfd2 nanosleep clock_nanosleep clock_gettime clock_getres gettimeofday time alarm
	getitimer setitimer timer_create timer_delete timer_gettime timer_settime timer_getoverrun
	timerfd_create timerfd_gettime timerfd_settime`,

	// Sockets, once made.
	`bind listen accept accept4 connect shutdown getsockname getpeername getsockopt setsockopt
	sendto sendmsg sendmmsg recvfrom recvmsg recvmmsg`,

	// System V and POSIX IPC, in the sandbox's own namespace.
	`shmget shmat shmdt shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl
	mq_open mq_unlink mq_timedsend mq_timedreceive mq_notify mq_getsetattr`,

	// Facts about the machine.
	`uname sysinfo getcpu getrandom`,

	// Tools that confine themselves further.
	`seccomp landlock_create_ruleset landlock_add_rule landlock_restrict_self`,
}

type rule struct {
	call string
	when []seccomp.ScmpCondition
}

func rules() []rule {
	var all []rule
	allow := func(call string, when ...seccomp.ScmpCondition) { all = append(all, rule{call, when}) }
	for _, call := range strings.Fields(strings.Join(always, " ")) {
		allow(call)
	}

	const namespaces = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET |
		unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP
	allow("clone", seccomp.ScmpCondition{Argument: 0, Op: seccomp.CompareMaskedEqual, Operand1: namespaces})

	// Other families are rarely used kernel code, and vsock ignores network namespaces.
	allow("socketpair", is(0, unix.AF_UNIX))
	allow("socket", is(0, unix.AF_UNIX))
	allow("socket", is(0, unix.AF_NETLINK), is(2, unix.NETLINK_ROUTE))
	// With protocol 0 the type chooses it, and other types mean SCTP or DCCP. Flags lie above the type's four bits.
	for _, family := range []uint64{unix.AF_INET, unix.AF_INET6} {
		for _, pair := range [][2]uint64{{unix.SOCK_STREAM, 0}, {unix.SOCK_STREAM, unix.IPPROTO_TCP}, {unix.SOCK_DGRAM, 0}, {unix.SOCK_DGRAM, unix.IPPROTO_UDP}} {
			ofType := seccomp.ScmpCondition{Argument: 1, Op: seccomp.CompareMaskedEqual, Operand1: 0xf, Operand2: pair[0]}
			allow("socket", is(0, family), ofType, is(2, pair[1]))
		}
	}

	// A process may set only its own limits, or it could cripple the first process. RLIMIT_NPROC
	// stays as it is, because only its soft value is lowered.
	allow("prlimit64", is(2, 0))
	for resource := range uint64(unix.RLIMIT_RTTIME + 1) {
		if resource != unix.RLIMIT_NPROC {
			allow("setrlimit", is(0, resource))
			allow("prlimit64", is(0, 0), is(1, resource))
		}
	}

	// Other modes reserve blocks past the end of a file, where RLIMIT_FSIZE does not look.
	allow("fallocate", is(1, 0))
	allow("fallocate", is(1, unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE))

	// Sanitizers ask for their personality, and turn address randomisation off.
	const query, noRandomize = 0xffffffff, 0x0040000
	for _, persona := range []uint64{0, query, noRandomize} {
		allow("personality", is(0, persona))
	}
	return all
}

func is(argument uint, value uint64) seccomp.ScmpCondition {
	return seccomp.ScmpCondition{Argument: argument, Op: seccomp.CompareEqual, Operand1: value}
}
