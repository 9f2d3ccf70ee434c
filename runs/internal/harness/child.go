package harness

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/internal/capped"
)

const maxLastWords = 2 << 10

// child is a harness's process, which reads and writes lines of JSON.
type child struct {
	cmd    *exec.Cmd
	output *os.File
	lines  *bufio.Reader
	exited chan struct{}
	stderr capped.End
	log    io.Writer // the run's

	sending sync.Mutex
	input   io.Writer
}

func start(p Program, args, env []string, log io.Writer) (*child, error) {
	c := &child{stderr: capped.End{Limit: maxLastWords}, cmd: exec.Command(p.Path, args...), log: log, exited: make(chan struct{})}
	if p.Node != "" {
		c.cmd = exec.Command(p.Node, append([]string{p.Path}, args...)...)
		env = append(env, "PATH="+os.Getenv("PATH")+":"+filepath.Dir(p.Node))
	}
	// Not StdoutPipe, which Wait closes under its reader.
	ours, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	c.cmd.Env, c.cmd.Stdout, c.cmd.Stderr, c.cmd.WaitDelay = append(os.Environ(), env...), theirs, &c.stderr, time.Second
	stdin, err := c.cmd.StdinPipe()
	if err == nil {
		err = c.cmd.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("it did not start: %w", err)
	}
	c.output, c.lines, c.input = ours, bufio.NewReader(ours), stdin
	go func() {
		_ = c.cmd.Wait()
		_ = ours.SetReadDeadline(time.Now().Add(time.Second)) // what it started may keep the pipe open
		close(c.exited)
	}()
	return c, nil
}

// send leaves it to receive to notice a harness that is gone.
func (c *child) send(message any) {
	c.sending.Lock()
	defer c.sending.Unlock()
	_ = json.NewEncoder(c.input).Encode(message)
}

// receive skips lines that are not JSON, and fields that are not of the type that M expects.
func receive[M any](c *child) (message M, err error) {
	for {
		line, err := c.lines.ReadBytes('\n')
		if err != nil {
			return message, c.endedEarly()
		}
		if err := json.Unmarshal(line, &message); err == nil || errors.As(err, new(*json.UnmarshalTypeError)) {
			return message, nil
		}
	}
}

// endedEarly is the error for a harness whose output has ended.
func (c *child) endedEarly() error {
	c.kill()
	<-c.exited
	return fmt.Errorf("it ended early (%s)\n%s", c.cmd.ProcessState, strings.TrimSpace(c.stderr.String()))
}

func (c *child) kill() {
	_ = c.cmd.Process.Kill()
	_ = c.output.SetReadDeadline(time.Now())
}

// say adds to the run's log.
func (c *child) say(prefix, text string) {
	if text = strings.TrimSpace(text); text != "" {
		fmt.Fprintln(c.log, prefix+text)
	}
}

// sayCall logs a tool's call: a shell's command, the file that it is about, or else its arguments.
func (c *child) sayCall(tool string, arguments []byte) {
	var named struct {
		Path, FilePath string
		Snake          string `json:"file_path"`
	}
	_ = json.Unmarshal(arguments, &named)
	if path := cmp.Or(named.Path, named.FilePath, named.Snake); path != "" {
		c.say("> "+tool+" ", path)
	} else if text := callText(arguments); text != string(arguments) {
		c.say("> ", text)
	} else {
		c.say("> ", tool+" "+text)
	}
}

// freshHome makes a harness's folder anew, since a Place's home may hold another run's.
func freshHome(name string, files map[string][]byte) (string, error) {
	home := filepath.Join(os.Getenv("HOME"), ".bailey", name)
	if err := os.RemoveAll(home); err != nil {
		return "", err
	}
	return home, writeFiles(home, files)
}

// writeFiles leaves out those with no content.
func writeFiles(folder string, files map[string][]byte) error {
	for file, content := range files {
		if len(content) == 0 {
			continue
		}
		path := filepath.Join(folder, file)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, content, 0o644); err != nil {
			return err
		}
	}
	return nil
}
