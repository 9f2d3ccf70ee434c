package sandbox

import (
	"cmp"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/sandbox/internal/tree"
	"github.com/bailey-forge/bailey/sandbox/internal/wire"
)

// Limits bound a sandbox as a whole, and hitting one ends it. Sizes are in bytes. A zero field
// takes its value from [DefaultLimits].
type Limits struct {
	Time      time.Duration
	Memory    int64
	Processes int64 // each thread counts
	Disk      int64 // the workspace and a host home together
	Temp      int64 // /tmp, /dev/shm and a home in memory together
	Output    int64 // stdout and stderr together
}

// DefaultLimits returns the limits of a Spec that names none.
func DefaultLimits() Limits {
	return Limits{Time: time.Hour, Memory: 4 << 30, Processes: 1024, Disk: 10 << 30, Temp: 2 << 30, Output: 64 << 20}
}

// A Limit names a field of [Limits].
type Limit string

// The limits that a [Result] can name.
const (
	LimitTime      Limit = "time"
	LimitMemory    Limit = wire.LimitMemory
	LimitProcesses Limit = wire.LimitProcesses
	LimitDisk      Limit = wire.LimitDisk
	LimitTemp      Limit = wire.LimitTemp
	LimitOutput    Limit = "output"
)

func (l Limits) withDefaults() (Limits, error) {
	if min(int64(l.Time), l.Memory, l.Processes, l.Disk, l.Temp, l.Output) < 0 {
		return l, fault.New(fault.Invalid, "a limit is negative: %+v", l).Hint("give a positive value, or none for the default")
	}
	d := DefaultLimits()
	return Limits{
		Time:      cmp.Or(l.Time, d.Time),
		Memory:    cmp.Or(l.Memory, d.Memory),
		Processes: cmp.Or(l.Processes, d.Processes),
		Disk:      cmp.Or(l.Disk, d.Disk),
		Temp:      cmp.Or(l.Temp, d.Temp),
		Output:    cmp.Or(l.Output, d.Output),
	}, nil
}

// Explain tells a user that the given limit was hit, its value, and what to try.
func (l Limits) Explain(hit Limit) string {
	size := func(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
	switch hit {
	case LimitTime:
		return fmt.Sprintf("the command hit the time limit of %s; do less in one run, or ask for a longer timeout", l.Time)
	case LimitMemory:
		return fmt.Sprintf("the command hit the memory limit of %s; run fewer jobs at once", size(l.Memory))
	case LimitProcesses:
		return fmt.Sprintf("the command hit the limit of %d processes and threads; run fewer jobs at once", l.Processes)
	case LimitDisk:
		return fmt.Sprintf("the command hit the disk limit of %s (or %d nested folders) for %s and the home; delete files that it no longer needs",
			size(l.Disk), tree.MaxDepth, WorkspacePath)
	case LimitTemp:
		return fmt.Sprintf("the command hit the disk limit of %s for temporary files (/tmp, /dev/shm and a temporary home); keep large files under %s",
			size(l.Temp), WorkspacePath)
	case LimitOutput:
		return fmt.Sprintf("the command hit the output limit of %s; print less, or send output to a file", size(l.Output))
	}
	return ""
}
