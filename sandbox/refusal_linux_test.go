package sandbox

import (
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/sys/unix"
)

func TestProbeAcceptsThisHost(t *testing.T) {
	check(t, Native{}.Probe(t.Context()))
}

// The inside of a sandbox is a host that forbids user namespaces.
func TestProbeNamesTheFixWithoutUserNamespaces(t *testing.T) {
	if _, got := run(t, Spec{Command: []string{"bailey", "probe"}}); !strings.Contains(got, "sysctl -w user.max_user_namespaces=") {
		t.Error(got)
	}
}

func TestThereIsNoFallbackToLessIsolation(t *testing.T) {
	for call, want := range map[[2]int]string{
		{unix.SYS_LANDLOCK_CREATE_RULESET, 0}:  "lsm= boot parameter",
		{unix.SYS_PRCTL, unix.PR_SET_SECCOMP}:  "CONFIG_SECCOMP_FILTER",
		{unix.SYS_PRCTL, unix.PR_CAPBSET_DROP}: "forbids the user namespaces",
	} {
		if got := play(t, exec.Command(selfPath, "probe-without", strconv.Itoa(call[0]), strconv.Itoa(call[1]))); !strings.Contains(got, want) {
			t.Errorf("want %q, got %q", want, got)
		}
	}
}

func TestTheFixFitsTheHost(t *testing.T) {
	for want, sysctls := range map[string]fstest.MapFS{
		"unprivileged_userns_clone=1": {"kernel/unprivileged_userns_clone": {Data: []byte("0\n")}},
		"AppArmor profile":            {"kernel/apparmor_restrict_unprivileged_userns": {Data: []byte("1\n")}},
		"in a container":              {"user/max_user_namespaces": {Data: []byte("15000\n")}},
	} {
		if got := namespaceFix(sysctls); !strings.Contains(got, want) {
			t.Errorf("want %q, got %q", want, got)
		}
	}
}
