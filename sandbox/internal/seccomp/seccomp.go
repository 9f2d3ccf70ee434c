// Package seccomp holds the system call allow-list, compiled to BPF.
//
// The list itself is in gen/allow.go. After changing it, run go generate here, which needs a C
// compiler and libseccomp (Debian: libseccomp-dev). Nothing else does.
package seccomp

//go:generate env CGO_ENABLED=1 go run -tags seccompgen ./gen

import _ "embed" // for the programs

var (
	//go:embed amd64.bpf
	amd64 []byte
	//go:embed arm64.bpf
	arm64 []byte
)

// Program returns the filter for a GOARCH as an array of struct sock_filter, or nil if there is none.
func Program(arch string) []byte {
	switch arch {
	case "amd64":
		return amd64
	case "arm64":
		return arm64
	}
	return nil
}
