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
func judge(t *testing.T, arch string, auditArch, call uint32, arguments [2]uint32) uint32 {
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
	data, _ := binary.Append(nil, binary.BigEndian, [16]uint32{0: call, 1: auditArch, 4: arguments[0], 6: arguments[1]})
	verdict, err := vm.Run(data)
	if err != nil {
		t.Fatal(err)
	}
	return uint32(verdict)
}

func TestBothArchitecturesFilterAlike(t *testing.T) {
	const newUser, inet, vsock, stream, dccp, i386, x32 = 0x10000000, 2, 40, 1, 6, 0x40000003, 0x40000000
	for arch, n := range map[string]struct{ audit, read, clone, socket, mount, ptrace uint32 }{
		"amd64": {0xc000003e, 0, 56, 41, 165, 101},
		"arm64": {0xc00000b7, 63, 220, 198, 40, 117},
	} {
		for _, c := range [][4]uint32{
			{allowed, n.read}, {allowed, n.clone}, {allowed, n.socket, inet, stream},
			{refused, n.clone, newUser}, {refused, n.socket, vsock, stream}, {refused, n.socket, inet, dccp}, {refused, n.mount}, {refused, n.ptrace}, {refused, 999},
		} {
			if got := judge(t, arch, n.audit, c[1], [2]uint32(c[2:])); got != c[0] {
				t.Errorf("%s: call %d%#x gives %#x, want %#x", arch, c[1], c[2:], got, c[0])
			}
		}
		if judge(t, arch, i386, n.read, [2]uint32{}) != killed || judge(t, arch, n.audit, x32|n.read, [2]uint32{}) == allowed {
			t.Errorf("%s: another calling convention gets through", arch)
		}
	}
}
