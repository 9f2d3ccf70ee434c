package sandbox

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// folder returns a new host folder that sandboxes may write to. Its parent is private, as the data
// directory is.
func folder(tb testing.TB) string {
	tb.Helper()
	private := tb.TempDir()
	name := filepath.Join(private, "folder")
	check(tb, os.Chmod(private, 0o700))
	check(tb, os.Mkdir(name, 0o755))
	check(tb, Native{}.Own(name))
	tb.Cleanup(func() { check(tb, RemoveAll(name)) })
	return name
}

// write makes an executable file that sandboxes own, so that only a wall can keep them from it.
func write(tb testing.TB, folder, name, content string) string {
	tb.Helper()
	file := filepath.Join(folder, name)
	check(tb, os.MkdirAll(filepath.Dir(file), 0o755))
	check(tb, os.WriteFile(file, []byte(content), 0o755))
	check(tb, Native{}.Own(folder))
	return file
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func shell(script string) []string { return []string{"sh", "-c", script} }

// run returns the result and the trimmed output.
func run(t *testing.T, spec Spec) (Result, string) {
	t.Helper()
	var output bytes.Buffer
	spec.Stdout, spec.Stderr = &output, &output
	if spec.Workspace == "" {
		spec.Workspace = folder(t)
	}
	result, err := Run(t.Context(), Native{}, spec)
	if err != nil {
		t.Fatalf("%v\n%s", err, &output)
	}
	return result, strings.TrimSpace(output.String())
}

// expect fails unless the command succeeds and prints want.
func expect(t *testing.T, spec Spec, want string) {
	t.Helper()
	if result, got := run(t, spec); result != (Result{}) || got != want {
		t.Errorf("%q: %+v\n got: %s\nwant: %s", spec.Command, result, got, want)
	}
}

// start returns once the command has printed a line.
func start(ctx context.Context, t *testing.T, spec Spec) Process {
	t.Helper()
	lines, output, err := os.Pipe()
	check(t, err)
	spec.Stdout = output
	process, err := Native{}.Start(ctx, spec)
	check(t, err)
	go func() {
		_, _ = process.Wait() // the test looks at the result itself
		output.Close()
	}()
	t.Cleanup(func() {
		_, _ = process.Wait() // likewise
		lines.Close()
	})
	_, err = bufio.NewReader(lines).ReadString('\n')
	check(t, err)
	return process
}

// greet is a Service that says a word to each connection.
func greet(word string) Service {
	return func(listener net.Listener) {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			fmt.Fprintln(conn, word)
			conn.Close()
		}
	}
}
