// Package lfsfilter is the Git LFS filter of git in a sandbox, so that runs need no git-lfs on the host.
//
// It keeps new objects where git-lfs does, and the forge takes them from there. It downloads the others from origin.
package lfsfilter

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/bailey-forge/bailey/refs/lfs"
	"github.com/bailey-forge/bailey/runs/internal/clone"
	"github.com/bailey-forge/bailey/sandbox"
)

// Command is the word that makes the program a long-running filter, as gitattributes(5) describes them.
const Command = "lfs-filter"

// OriginPort is where a sandbox reaches the forge's repositories, on its own loopback.
const OriginPort = 31282

// Origin is the URL that a repository's name follows.
var Origin = fmt.Sprintf("http://127.0.0.1:%d/", OriginPort)

// ObjectPath is where an object lies in a git folder.
func ObjectPath(gitDir string, oid lfs.OID) string {
	digits := oid.String()
	return filepath.Join(gitDir, "lfs", "objects", digits[:2], digits[2:4], digits)
}

func init() {
	if len(os.Args) != 2 || os.Args[1] != Command {
		return
	}
	f := filter{gitDir: askGit("rev-parse", "--git-common-dir"), origin: askGit("remote", "get-url", "origin")}
	if err := f.serve(bufio.NewReader(os.Stdin), bufio.NewWriter(os.Stdout)); err != nil {
		fmt.Fprintln(os.Stderr, "bailey: the LFS filter failed:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func askGit(args ...string) string {
	out, _ := exec.Command("git", args...).Output() // a repository need not have an origin
	return strings.TrimSpace(string(out))
}

type filter struct{ gitDir, origin string }

// clean stores a file, and returns its pointer. As in git-lfs, a pointer and an empty file stay as they are.
func (f filter) clean(content io.Reader) (io.ReadCloser, error) {
	start, rest, err := peek(content)
	if _, isPointer := lfs.ParsePointer(start); err != nil || isPointer || len(start) == 0 {
		return io.NopCloser(bytes.NewReader(start)), err
	}
	oid, size, err := f.store(rest)
	return io.NopCloser(bytes.NewReader(lfs.Pointer(oid, size))), err
}

// smudge returns the object that a file points to. Git takes no answer before it has sent the whole file.
func (f filter) smudge(path string, content io.Reader) (io.ReadCloser, error) {
	file, err := io.ReadAll(content)
	pointer, isPointer := lfs.ParsePointer(file)
	if err != nil || !isPointer {
		return io.NopCloser(bytes.NewReader(file)), err
	}
	if stored, err := os.Open(ObjectPath(f.gitDir, pointer.OID)); err == nil {
		return stored, nil
	}
	if strings.HasPrefix(f.origin, Origin) {
		url := strings.TrimSuffix(f.origin, "/") + "/info/lfs/objects/" + pointer.OID.String()
		reply, err := http.Get(url)
		if err != nil {
			return nil, err
		} else if reply.StatusCode == http.StatusOK {
			return reply.Body, nil
		}
		defer reply.Body.Close()
		if reply.StatusCode != http.StatusNotFound {
			return nil, fmt.Errorf("the forge answered %s for %s", reply.Status, path)
		}
		noteMissing(url)
	}
	fmt.Fprintf(os.Stderr, "bailey: %s is only a pointer, since the forge does not have its LFS object; whoever has it can send it with `git lfs push --all origin`\n", path)
	return io.NopCloser(bytes.NewReader(file)), nil
}

// noteMissing keeps a cache of these files from outlasting the object's arrival. It notes a submodule's in the workspace's .git too.
func noteMissing(url string) {
	// A command that has removed .git leaves nothing that a later checkout trusts.
	if list, err := os.OpenFile(filepath.Join(sandbox.WorkspacePath, clone.MissingLFS), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644); err == nil {
		fmt.Fprintln(list, url)
		list.Close()
	}
}

// peek returns more of a file's start than any pointer has, and a reader of all of it.
func peek(content io.Reader) (start []byte, whole io.Reader, err error) {
	start, err = io.ReadAll(io.LimitReader(content, 2<<10))
	return start, io.MultiReader(bytes.NewReader(start), content), err
}

func (f filter) store(content io.Reader) (oid lfs.OID, size int64, err error) {
	temp, err := os.CreateTemp(f.gitDir, "lfs-")
	if err != nil {
		return oid, 0, err
	}
	defer os.Remove(temp.Name())
	hash := sha256.New()
	size, err = io.Copy(io.MultiWriter(temp, hash), content)
	if err := errors.Join(err, temp.Close()); err != nil {
		return oid, 0, err
	}
	if oid, err = lfs.ParseOID(fmt.Sprintf("%x", hash.Sum(nil))); err != nil {
		return oid, 0, err
	}
	if err := os.MkdirAll(filepath.Dir(ObjectPath(f.gitDir, oid)), 0o755); err != nil {
		return oid, 0, err
	}
	return oid, size, os.Rename(temp.Name(), ObjectPath(f.gitDir, oid))
}
