package seccomp

import (
	"encoding/binary"
	"slices"
	"testing"

	"golang.org/x/net/bpf"
)

const (
	allowed = 0x7fff0000
	refused = 0x00050000 | 38 // ENOSYS
	killed  = 0x80000000
)

// judge runs a program in an interpreter, so that any machine can test both architectures.
func judge(t *testing.T, arch string, auditArch, call, firstArgument uint32) uint32 {
	t.Helper()
	var raw []bpf.RawInstruction
	for b := range slices.Chunk(Program(arch), 8) {
		raw = append(raw, bpf.RawInstruction{Op: binary.LittleEndian.Uint16(b), Jt: b[2], Jf: b[3], K: binary.LittleEndian.Uint32(b[4:])})
	}
	program, _ := bpf.Disassemble(raw)
	vm, err := bpf.NewVM(program)
	if err != nil {
		t.Fatal(err)
	}
	// The interpreter loads the words of struct seccomp_data in network order.
	data, _ := binary.Append(nil, binary.BigEndian, [16]uint32{0: call, 1: auditArch, 4: firstArgument})
	verdict, err := vm.Run(data)
	if err != nil {
		t.Fatal(err)
	}
	return uint32(verdict)
}

func TestBothProgramsJudgeAlike(t *testing.T) {
	const newUser, inet, vsock, i386, x32 = 0x10000000, 2, 40, 0x40000003, 0x40000000
	for arch, n := range map[string]struct{ audit, read, clone, socket, mount, ptrace uint32 }{
		"amd64": {0xc000003e, 0, 56, 41, 165, 101},
		"arm64": {0xc00000b7, 63, 220, 198, 40, 117},
	} {
		for _, c := range [][3]uint32{
			{n.read, 0, allowed}, {n.clone, 0, allowed}, {n.socket, inet, allowed},
			{n.clone, newUser, refused}, {n.socket, vsock, refused}, {n.mount, 0, refused}, {n.ptrace, 0, refused}, {999, 0, refused},
		} {
			if got := judge(t, arch, n.audit, c[0], c[1]); got != c[2] {
				t.Errorf("%s: call %d(%#x) gives %#x, want %#x", arch, c[0], c[1], got, c[2])
			}
		}
		if judge(t, arch, i386, n.read, 0) != killed || judge(t, arch, n.audit, x32|n.read, 0) == allowed {
			t.Errorf("%s: another calling convention gets through", arch)
		}
	}
}
