package sshd

import (
	"math"

	"golang.org/x/crypto/ssh"
)

// Terminal is the client's, when it has asked for one. The client then sends each key as it is typed, and shows output unchanged.
type Terminal struct {
	Name    string
	Size    Size
	Resized chan Size // holds the latest
}

// Size is that of a terminal, in characters.
type Size = struct{ Columns, Rows uint16 }

func sizeOf(columns, rows uint32) Size {
	return Size{uint16(min(columns, math.MaxUint16)), uint16(min(rows, math.MaxUint16))}
}

// readTerminal reads a pty-req of RFC 4254. It returns nil for a malformed one.
func readTerminal(payload []byte) *Terminal {
	var asked struct {
		Name                         string
		Columns, Rows, Width, Height uint32
		Modes                        string
	}
	if ssh.Unmarshal(payload, &asked) != nil {
		return nil
	}
	return &Terminal{Name: asked.Name, Size: sizeOf(asked.Columns, asked.Rows), Resized: make(chan Size, 1)}
}

// passOn hands a running command the client's window sizes and signals, until the channel closes. It never waits for the command.
func passOn(requests <-chan *ssh.Request, terminal *Terminal, signals chan<- string) {
	for request := range requests {
		var window struct{ Columns, Rows, Width, Height uint32 }
		var signal struct{ Name string }
		accepted := true
		switch {
		case request.Type == "window-change" && terminal != nil && ssh.Unmarshal(request.Payload, &window) == nil:
			select {
			case <-terminal.Resized:
			default:
			}
			terminal.Resized <- sizeOf(window.Columns, window.Rows)
		case request.Type == "signal" && len(signals) < cap(signals) && ssh.Unmarshal(request.Payload, &signal) == nil:
			signals <- signal.Name
		default:
			accepted = false
		}
		_ = request.Reply(accepted, nil) // fails only if the client has gone
	}
}
