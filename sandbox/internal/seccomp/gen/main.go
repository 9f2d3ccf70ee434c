//go:build seccompgen

// Command gen compiles the allow-list into one BPF program for each architecture.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"

	seccomp "github.com/seccomp/libseccomp-golang"
	"golang.org/x/sys/unix"
)

func main() {
	for file, arch := range map[string]seccomp.ScmpArch{"amd64.bpf": seccomp.ArchAMD64, "arm64.bpf": seccomp.ArchARM64} {
		if err := compile(file, arch); err != nil {
			log.Fatalf("%s: %v", file, err)
		}
	}
}

func compile(file string, arch seccomp.ScmpArch) error {
	filter, err := newFilter(arch)
	if err != nil {
		return err
	}
	defer filter.Release()
	for _, rule := range rules() {
		// libseccomp leaves out a call that the architecture lacks, such as open on arm64.
		call, err := seccomp.GetSyscallFromName(rule.call)
		if err == nil {
			err = filter.AddRuleConditional(call, seccomp.ActAllow, rule.when)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", rule.call, err)
		}
	}
	out, err := os.Create(file)
	if err != nil {
		return err
	}
	return errors.Join(filter.ExportBPF(out), out.Close())
}

// newFilter refuses with ENOSYS, on which libraries try an older call: clone for clone3, whose
// flags a filter cannot see, or epoll for io_uring.
func newFilter(arch seccomp.ScmpArch) (*seccomp.ScmpFilter, error) {
	filter, err := seccomp.NewFilter(seccomp.ActErrno.SetReturnCode(int16(unix.ENOSYS)))
	if err != nil {
		return nil, err
	}
	const binaryTree = 2
	return filter, errors.Join(
		filter.RemoveArch(seccomp.ArchNative),
		filter.AddArch(arch),
		filter.SetBadArchAction(seccomp.ActKillProcess),
		filter.SetOptimize(binaryTree),
	)
}
