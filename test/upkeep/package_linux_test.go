package upkeep

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestThePackageHasAWorkingBinaryManualAndCompletions(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	// A script stands in for the binary, which would take seconds to compress.
	binary := filepath.Join(dir, "bailey")
	if err := os.WriteFile(binary, []byte("#!/bin/sh\nexec '"+rig.Binary(t)+"' \"$@\"\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	run := func(program string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Env = append(os.Environ(), "DIST="+dir)
		return rig.Run(t, cmd).OK()
	}
	run("../../scripts/dist", "v1.2.3-4-gabc", binary)
	debs, _ := filepath.Glob(filepath.Join(dir, "bailey_1.2.3+4+gabc_*.deb"))
	run("dpkg-deb", "--extract", strings.Join(debs, ""), dir)
	if said := run(filepath.Join(dir, "usr/bin/bailey"), "version"); !regexp.MustCompile(`^bailey \S+, built with go1`).MatchString(said) {
		t.Errorf("the version is %q", said)
	}
	run("sh", "-ec", `cd "$1"; dpkg-deb --info "$2" md5sums >sums; md5sum --check sums`, "sh", dir, debs[0])

	manual := run("gzip", "-dc", filepath.Join(dir, "usr/share/man/man1/bailey.1.gz"))
	for _, want := range []string{"place promote", `\-\-strategy`, `\-\-repo\-quota`, "bailey \\&step"} {
		if !strings.Contains(manual, want) {
			t.Errorf("the manual lacks %s", want)
		}
	}
	for typed, want := range map[string]string{"bac": "backup", "place prom": "promote", "place promote demo --str": "--strategy", "step --ret": "--retries", "whoami --id": "--identity", "restore fi": ""} {
		const complete = `. "$1"; COMP_WORDS=(bailey $2); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _bailey; echo "${COMPREPLY[*]}"`
		if got := run("bash", "-c", complete, "bash", filepath.Join(dir, "usr/share/bash-completion/completions/bailey"), typed); got != want {
			t.Errorf("%q completes to %q", typed, got)
		}
	}
}
