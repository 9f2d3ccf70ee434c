// Package rules shows each of the Jailer's rules refusing a push, and passing its innocent twin.
package rules

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/rig"
	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/text/encoding/unicode"
)

// TestScripts adds these commands:
//
//	try PATH LINE...          commit one file on top of origin/main
//	discarded FINDING ARGS    git push origin ARGS must get this verdict, with a finding that matches,
//	held FINDING ARGS         and must not repeat $SECRET; sets $PUSH
//	repeat PATH N TEXT        write TEXT N times, with Go's escapes
//	utf16 PATH                save a file again as Windows PowerShell would
//	unfetchable REPO HASH...  the forge must not give out these objects
//	nowhere TEXT              the forge's files, objects and log must not hold TEXT
func TestScripts(t *testing.T) {
	rig.Scripts(t, map[string]rig.Command{
		"try": try, "discarded": stopped("discarded"), "held": stopped("held"), "repeat": repeat, "utf16": saveAsUTF16,
		"unfetchable": unfetchable, "nowhere": nowhere,
	})
}

func clone(ts *testscript.TestScript) *rig.Clone {
	return &rig.Clone{Dir: ts.MkAbs("."), Actor: rig.Of(ts).Actors[ts.Getenv("ACTOR")]}
}

func try(ts *testscript.TestScript, _ bool, args []string) {
	c := clone(ts)
	c.Git("reset", "--hard", "origin/main").OK()
	ts.Setenv("HEAD", c.Commit("Work", rig.Files{args[0]: strings.Join(args[1:], "\n") + "\n"}))
}

func stopped(verdict string) rig.Command {
	announcement := regexp.MustCompile(`The Jailer ` + verdict + ` push (\w+)\. No ref has moved`)
	return func(ts *testscript.TestScript, _ bool, args []string) {
		err := ts.Exec("git", append([]string{"push", "origin"}, args[1:]...)...)
		// Git itself repeats the names of the refs, so only the forge's lines count.
		said := strings.Join(regexp.MustCompile(`(?m)^remote:.*`).FindAllString(ts.ReadFile("stderr"), -1), "\n")
		id := announcement.FindStringSubmatch(said)
		if err == nil || id == nil || !regexp.MustCompile(args[0]).MatchString(said) || strings.Contains(said, ts.Getenv("SECRET")) {
			ts.Fatalf("want the push %s for %s, with no secret shown", verdict, args[0])
		}
		ts.Setenv("PUSH", id[1])
	}
}

func repeat(ts *testscript.TestScript, _ bool, args []string) {
	var times int
	var text string
	_, err := fmt.Sscanf(args[1]+` "`+args[2]+`"`, "%d %q", &times, &text)
	ts.Check(err)
	clone(ts).Write(rig.Files{args[0]: strings.Repeat(text, times)})
}

func saveAsUTF16(ts *testscript.TestScript, _ bool, args []string) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(ts.ReadFile(args[0]))
	ts.Check(err)
	clone(ts).Write(rig.Files{args[0]: wide})
}

// unfetchable takes ! too, which shows that asking by hash does work for what has entered.
func unfetchable(ts *testscript.TestScript, negated bool, args []string) {
	c := clone(ts)
	dir, err := os.MkdirTemp(rig.Of(ts).Dir, "empty-")
	ts.Check(err)
	c.Dir = dir
	c.Git("init", "--bare").OK()
	for _, hash := range args[1:] {
		if fetch := c.Git("-c", "protocol.version=2", "fetch", rig.Of(ts).URL(args[0]), hash); negated {
			fetch.OK()
		} else {
			fetch.Refused(hash)
		}
	}
}

func nowhere(ts *testscript.TestScript, _ bool, args []string) {
	forge := rig.Of(ts)
	if strings.Contains(forge.Log(), args[0]) {
		ts.Fatalf("it is in the log")
	}
	ts.Check(filepath.WalkDir(forge.Data, func(path string, entry fs.DirEntry, err error) error {
		var content []byte
		switch {
		case err != nil:
			return err
		case entry.Name() == "objects":
			content = []byte(clone(ts).Git("--git-dir", filepath.Dir(path), "cat-file", "--batch-all-objects", "--batch").OK())
		case strings.HasPrefix(entry.Name(), "quarantine-"):
			return fmt.Errorf("%s was left behind", path)
		case entry.Type().IsRegular():
			content, err = os.ReadFile(path)
		}
		if bytes.Contains(append(content, path...), []byte(args[0])) {
			return fmt.Errorf("it is in %s", path)
		}
		return err
	}))
}
