// Package pid1 is the first process of a sandbox. The server starts its own binary in new
// namespaces, and this package's init takes that process over. It builds the file system, opens the
// listeners, starts the confined command, and then reaps and watches until the end. When it exits,
// the kernel kills all else in the sandbox.
//
// Go initialises packages in the order of their import paths, each as soon as its imports are
// done. The server's other packages take tens of milliseconds, and nearly all of them wait for os.
// So this package and its imports do without os and fmt, and run before any of those.
package pid1
