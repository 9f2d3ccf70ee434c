// Package pid1 is the first process of a sandbox. The server starts its own binary in new
// namespaces, and this package's init takes that process over. It builds the file system, opens the
// listeners, starts the confined command, and then reaps and watches until the end. When it exits,
// the kernel kills all else in the sandbox.
//
// # Imports
//
// The server's other packages take tens of milliseconds to initialise, so this one has to come
// first. Of the packages whose imports are done, Go always takes the one whose path sorts first.
// An import whose path sorts late therefore lets hundreds of others go ahead. That rules out
// strings, sort and golang.org/x/sys/unix, and all that imports them, for this package and its
// imports. It uses bytes and syscall instead. GODEBUG=inittrace=1 shows the order.
package pid1
