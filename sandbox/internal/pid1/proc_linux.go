package pid1

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/bailey-forge/bailey/sandbox/internal/tree"
)

// processes returns the /proc folder of each process but this one.
func processes() []string {
	return slices.DeleteFunc(numbered("/proc"), func(folder string) bool { return folder == "/proc/1" })
}

// numbered returns the paths in a /proc folder whose names are numbers.
func numbered(folder string) []string {
	dir, names, err := tree.List(tree.WorkingFolder, folder, make([]byte, 4096))
	if gone(err) {
		return nil
	}
	must("list "+folder, err)
	syscall.Close(dir)
	var paths []string
	for _, name := range names {
		if name[0] >= '0' && name[0] <= '9' {
			paths = append(paths, folder+"/"+name)
		}
	}
	return paths
}

// gone reports whether err comes from a process that ended or closed itself to inspection.
func gone(err error) bool {
	return errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ESRCH) || errors.Is(err, syscall.EACCES)
}

// A table is a /proc file of "Name: value" lines. It is empty if the process is gone.
type table []byte

func readTable(name string) table {
	content, err := readFile(name)
	if !gone(err) {
		must("read "+name, err)
	}
	return content
}

func (t table) word(name string) string {
	_, rest, _ := bytes.Cut(t, []byte("\n"+name+":"))
	for word := range bytes.FieldsSeq(rest) {
		return string(word)
	}
	return ""
}

func (t table) sum(names ...string) (total int64) {
	for _, name := range names {
		total += number(t.word(name))
	}
	return total
}

// number is 0 for a missing field.
func number(word string) int64 {
	n, _ := strconv.ParseInt(word, 10, 64)
	return n
}

// inspect returns a process's status and the folder that describes its memory and files. That is
// another thread's when the first has exited.
func inspect(process string) (status table, folder string) {
	status = readTable(process + "/status")
	if status.word("State") == "Z" {
		if threads := numbered(process + "/task"); len(threads) > 1 {
			return readTable(threads[1] + "/status"), threads[1]
		}
	}
	return status, process
}

// freeze stops every process, and waits until each thread has left the kernel. It waits a second at
// most, since a parent in vfork stays there for as long as its child is stopped.
func freeze() {
	deadline := time.Now().Add(time.Second)
	for signalAll(syscall.SIGSTOP); !allStopped() && time.Now().Before(deadline); signalAll(syscall.SIGSTOP) {
		time.Sleep(200 * time.Microsecond)
	}
}

func allStopped() bool {
	for _, process := range processes() {
		for _, thread := range numbered(process + "/task") {
			switch readTable(thread + "/status").word("State") {
			case "R", "S", "D":
				return false
			}
		}
	}
	return true
}
