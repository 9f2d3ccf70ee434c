// Package upload is `bailey artifact add`, which works inside the sandbox of a run or a check.
package upload

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/sandbox"
	"github.com/spf13/pflag"
)

const (
	// URLVariable holds the address to which a sandbox puts its artifacts.
	URLVariable = "BAILEY_ARTIFACTS"
	// Path ends that address. No repository has such a name.
	Path = "/-/artifacts"
	// NameParam is the part of the query that has the artifact's name.
	NameParam = "name"

	// Usage is the command's arguments.
	Usage = "FILE [--name NAME]"

	troubleWait = 5 * time.Second
)

// Kept is the forge's answer.
type Kept struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Size int64  `json:"size"`
}

// Run keeps the file that the arguments name, and prints its ID.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	name, asJSON := flags.String("name", "", ""), flags.Bool("json", false, "")
	if err := flags.Parse(args); err != nil || flags.NArg() != 1 {
		return fault.New(fault.Usage, "%v", cmp.Or(err, errors.New("give one file"))).Hint("usage: bailey artifact add %s", Usage)
	}
	if os.Getenv(URLVariable) == "" {
		return fault.New(fault.Invalid, "`bailey artifact add` works only inside a run or a check").Hint("start one with `bailey run start REPO PLACE -- COMMAND`")
	}
	path := flags.Arg(0)
	if info, err := os.Stat(path); err != nil {
		return fault.New(fault.NotFound, "cannot read %s: %v", path, errors.Unwrap(err)).Hint("check the path; in a run, add a file in the step that makes it")
	} else if !info.Mode().IsRegular() {
		return fault.New(fault.Invalid, "%s is not a plain file", path).Hint("pack a folder into one file first, as with tar")
	}
	kept, err := send(ctx, path, cmp.Or(*name, filepath.Base(path)), stderr)
	if err != nil {
		return err
	}
	if err := leaveOut(path, stderr); err != nil {
		return fault.New(fault.Conflict, "kept %s as %s, but cannot leave it out of the change: %v", path, kept.ID, err).Hint("delete the file")
	}
	if *asJSON {
		return json.NewEncoder(stdout).Encode(kept)
	}
	_, err = fmt.Fprintln(stdout, kept.ID)
	return err
}

// send waits out the forge's own trouble, which must not fail a check.
func send(ctx context.Context, path, name string, stderr io.Writer) (kept Kept, err error) {
	for {
		status, answer, err := put(ctx, path, name)
		switch {
		case err != nil:
			return kept, fault.New(fault.Conflict, "cannot send %s: %v", path, err).Hint("add it again once it has been written")
		case status == http.StatusOK:
			return kept, json.Unmarshal(answer, &kept)
		case status != http.StatusServiceUnavailable:
			return kept, fault.New(fault.Invalid, "%s", strings.TrimSpace(string(answer)))
		}
		fmt.Fprintln(stderr, "bailey: the forge cannot store an artifact just now, perhaps because its disk is full; trying again")
		time.Sleep(troubleWait)
	}
}

func put(ctx context.Context, path, name string) (status int, answer []byte, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return 0, nil, err
	}
	var body io.Reader = http.NoBody
	if info.Size() > 0 {
		body = io.LimitReader(file, info.Size()) // a log may still be growing
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, os.Getenv(URLVariable)+"?"+url.Values{NameParam: {name}}.Encode(), body)
	if err != nil {
		return 0, nil, err
	}
	request.ContentLength = info.Size()
	request.Header.Set("Expect", "100-continue") // so that a file which cannot fit is refused before it is sent
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer reply.Body.Close()
	answer, err = io.ReadAll(reply.Body)
	return reply.StatusCode, answer, err
}

// leaveOut has git ignore a file that a run would otherwise deliver as a new one. It starts no git, since an image may have none.
func leaveOut(path string, stderr io.Writer) error {
	folder, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return err
	}
	if folder, err = filepath.EvalSymlinks(folder); err != nil {
		return err
	}
	top, gitDir := cloneOf(folder)
	if top == "" {
		return nil
	}
	if err := os.MkdirAll(filepath.Join(gitDir, "info"), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(gitDir, "info/exclude"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	name := filepath.Join(folder, filepath.Base(path))[len(top)+1:]
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")
	_, err = fmt.Fprintf(file, "\n/%s\n", literal.Replace(name))
	fmt.Fprintf(stderr, "bailey: %s is an artifact now, and no part of the change unless git tracks it\n", text.Line(name))
	return errors.Join(err, file.Close())
}

// cloneOf finds the workspace, or the submodule in it, that a folder is in. It returns nothing for a folder elsewhere.
func cloneOf(folder string) (top, gitDir string) {
	for top = folder; strings.HasPrefix(top+"/", sandbox.WorkspacePath+"/"); top = filepath.Dir(top) {
		gitDir = filepath.Join(top, ".git")
		link, err := os.ReadFile(gitDir)
		if errors.Is(err, syscall.EISDIR) {
			return top, gitDir
		}
		if elsewhere, ok := strings.CutPrefix(strings.TrimSpace(string(link)), "gitdir: "); ok && !filepath.IsAbs(elsewhere) {
			return top, filepath.Join(top, elsewhere)
		}
	}
	return "", ""
}
