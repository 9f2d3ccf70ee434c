// Package gitexec is the one place that starts git.
//
// Each child gets the same fixed settings and an environment built from nothing, so neither the
// host's configuration nor a repository's content changes what it does.
package gitexec

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/bailey-forge/bailey/internal/capped"
	"github.com/bailey-forge/bailey/internal/disk"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs/object"
)

const (
	maxStderr      = 256 << 10
	backgroundNice = 10
)

var fixedSettings = []string{
	"core.fsync=none", // children write only into quarantines; the forge syncs what it keeps
	"core.hooksPath=" + os.DevNull,
	"core.bigFileThreshold=16m",
	"core.quotePath=false",
	"uploadpack.allowFilter=true",
	"uploadpack.allowAnySHA1InWant=true", // a ref may move between its advertisement and the request
	"transfer.hideRefs=refs/bailey",
}

// Git is the installed git.
type Git struct {
	path string
	env  []string
}

// Find locates git and checks that it is new enough.
func Find(ctx context.Context) (*Git, error) {
	const install = "install git 2.39 or later, and put it on PATH"
	path, err := exec.LookPath("git")
	if err != nil {
		return nil, fault.New(fault.NotFound, "git is not installed").Hint(install)
	}
	g := &Git{path: path, env: []string{
		"PATH=" + os.Getenv("PATH"), "LC_ALL=C",
		"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull,
		"GIT_ATTR_NOSYSTEM=1", "GIT_NO_REPLACE_OBJECTS=1", "GIT_TERMINAL_PROMPT=0",
		"GIT_ALLOW_PROTOCOL=", // none, whatever the configuration of a clone under verification says
	}}
	out, err := g.Output(ctx, Command{Args: []string{"version"}})
	if err != nil {
		return nil, err
	}
	var major, minor int
	if _, err := fmt.Sscanf(string(out), "git version %d.%d", &major, &minor); err != nil || major*1000+minor < 2039 {
		return nil, fault.New(fault.Invalid, "%s is too old", bytes.TrimSpace(out)).Hint(install)
	}
	return g, nil
}

// Command is one run of git. A user's text stands in Args only as an option's attached value, or after "--".
type Command struct {
	Dir        string // the repository
	WorkTree   string // if set, git runs there and reads its attribute files; Dir must then be absolute
	Settings   []string
	Background bool // run at a low priority, since no user waits for it
	Args       []string
	Env        []string
	Stdin      io.Reader
	Stdout     io.Writer
}

// Error is a git that failed.
type Error struct {
	Command string
	Status  int // -1 if a signal ended it
	Stderr  string
}

func (e *Error) Error() string {
	return fmt.Sprintf("git %s: exit status %d: %s", e.Command, e.Status, strings.TrimSpace(e.Stderr))
}

// Unwrap gives the system's error if git died of a full or failing disk.
func (e *Error) Unwrap() error { return disk.Named(e.Stderr) }

// Run waits for the command. If ctx ends first, it kills git and git's children.
func (g *Git) Run(ctx context.Context, c Command) error {
	var args []string
	for _, setting := range slices.Concat(fixedSettings, c.Settings) {
		args = append(args, "-c", setting)
	}
	stderr := capped.Start{Limit: maxStderr}
	cmd := exec.CommandContext(ctx, g.path, append(args, c.Args...)...)
	dir, where := c.Dir, []string{"GIT_DIR=.", "GIT_ATTR_SOURCE=" + object.EmptyTree.String()}
	if c.WorkTree != "" {
		dir, where = c.WorkTree, []string{"GIT_DIR=" + c.Dir, "GIT_WORK_TREE=."}
	}
	cmd.Dir, cmd.Env = dir, slices.Concat(g.env, where, c.Env)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Stdin, c.Stdout, &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	err := cmd.Start()
	if err == nil {
		if c.Background {
			_ = syscall.Setpriority(syscall.PRIO_PGRP, cmd.Process.Pid, backgroundNice) // it may have ended already
		}
		err = cmd.Wait()
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return &Error{c.Args[0], exit.ExitCode(), stderr.String()}
	}
	return err
}

// Output is Run for commands that print little.
func (g *Git) Output(ctx context.Context, c Command) ([]byte, error) {
	var out bytes.Buffer
	c.Stdout = &out
	err := g.Run(ctx, c)
	return out.Bytes(), err
}

// Feed runs the command on whatever write writes, and kills it if write fails.
// Writes after git has exited are dropped, so write always sees its own input to the end.
func (g *Git) Feed(ctx context.Context, c Command, write func(stdin io.Writer) error) error {
	gitEnd, ourEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	exited := make(chan error, 1)
	go func() {
		c.Stdin = gitEnd
		exited <- g.Run(ctx, c)
		gitEnd.Close()
	}()
	err = write(lossy{ourEnd})
	ourEnd.Close()
	if err != nil {
		kill()
		<-exited
		return err
	}
	return <-exited
}

type lossy struct{ io.Writer }

func (l lossy) Write(p []byte) (int, error) {
	_, _ = l.Writer.Write(p)
	return len(p), nil
}
