package pid1

import (
	"bytes"
	"syscall"
	"time"

	"github.com/bailey-forge/bailey/sandbox/internal/wire"
)

// tick is how often the limits are checked.
const tick = 50 * time.Millisecond

// A watch ends the sandbox when it passes a limit.
type watch struct {
	plan *wire.Plan
	disk *diskWatch
}

func newWatch(plan *wire.Plan) watch { return watch{plan, newDiskWatch(plan)} }

// poll does not return.
func (w watch) poll() {
	kill := func(limit string) { exit(wire.Report{Kind: wire.Killed, Text: limit}) }
	// Apart, so that a long walk of the disk does not delay the other checks.
	go func() {
		for time.Sleep(tick); !w.disk.exceeded(0); {
			time.Sleep(tick)
		}
		kill(wire.LimitDisk)
	}()
	for {
		time.Sleep(tick)
		if limit := w.check(); limit != "" {
			kill(limit)
		}
	}
}

// atExit names the limit that the command hit since the last tick, perhaps dying of it.
func (w watch) atExit(status syscall.WaitStatus) string {
	if limit := w.check(); limit != "" {
		return limit
	}
	var usage syscall.Rusage
	must("read the command's usage", syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage))
	if status.Signal() == syscall.SIGXFSZ || w.disk.exceeded(usage.Oublock*blockSize) {
		return wire.LimitDisk
	}
	return ""
}

func (w watch) check() string {
	var temp syscall.Statfs_t
	must("measure /tmp", syscall.Statfs("/tmp", &temp))
	if temp.Bavail == 0 || temp.Ffree == 0 {
		return wire.LimitTemp
	}
	var threads, resident int64
	for _, process := range processes() {
		status, _ := inspect(process)
		threads += status.sum("Threads")
		resident += status.sum("RssAnon", "RssShmem", "VmSwap") << 10
	}
	if threads > w.plan.Processes {
		return wire.LimitProcesses
	}
	// The cheap figure counts shared pages once for each process, so the exact one decides. That one
	// is taken twice, because between vfork and exec a child shows all its parent's memory.
	room := w.plan.Memory - w.disk.inMemory.Load() - detachedSegments()
	if resident > room && proportionalMemory() > room {
		if time.Sleep(tick / 5); proportionalMemory() > room {
			return wire.LimitMemory
		}
	}
	return ""
}

func proportionalMemory() (total int64) {
	for _, process := range processes() {
		status, folder := inspect(process)
		if rollup := readTable(folder + "/smaps_rollup"); len(rollup) > 0 {
			total += rollup.sum("Pss_Anon", "Pss_Shmem", "SwapPss") << 10
		} else {
			total += status.sum("RssAnon", "RssShmem", "VmSwap") << 10
		}
	}
	return total
}

// detachedSegments is the System V shared memory that no process has mapped.
func detachedSegments() (total int64) {
	const attachments, rss, swap = 6, 14, 15 // columns
	for line := range bytes.Lines(readTable("/proc/sysvipc/shm")) {
		if columns := bytes.Fields(line); len(columns) > swap && string(columns[attachments]) == "0" {
			total += number(string(columns[rss])) + number(string(columns[swap]))
		}
	}
	return total
}
