package nomad

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/rig"
)

// Machine is a shell with processes and a home folder of its own. Its PATH has bailey, and a nomad whose agents look for nothing.
type Machine struct {
	Home   string
	Bailey string // the first on its PATH, which is a link

	t      testing.TB
	link   string
	first  *exec.Cmd
	keys   io.Writer
	prompt *bufio.Reader
}

// boot waits until its link is made, and then gives up the right to change it. The outer shell reaps orphans.
const boot = `echo; read -r _; mount --bind passwd /etc/passwd; eval "$0"
exec setpriv --ambient-caps=-all --inh-caps=-all sh -c 'sh -e; :'`

const uplink = `ip link set lo up; ip address add %[1]s.2/30 dev uplink; ip link set uplink up; ip route add ` + Hub + ` via %[1]s.1`

const quietNomad = `#!/bin/sh
[ "$1" != agent ] || set -- "$@" -config "$HOME/quiet.hcl"
exec %q "$@"
`

var machines atomic.Int32

// NewHub returns the machine at [Hub], which shares the test's network.
func NewHub(t testing.TB, name string) *Machine { return newMachine(t, name, "") }

// NewMachine returns one that can reach only [Hub].
func NewMachine(t testing.TB, name string) *Machine {
	return newMachine(t, name, fmt.Sprint("10.77.", machines.Add(1)))
}

func newMachine(t testing.TB, name, subnet string) *Machine {
	t.Helper()
	check(t, checkIsolation())
	home := filepath.Join(t.TempDir(), name)
	m := &Machine{Home: home, Bailey: home + "/bin/bailey", t: t, link: linkPrefix + subnet}
	check(t, os.MkdirAll(home+"/bin", 0o700))
	check(t, os.Symlink(rig.Binary(t), m.Bailey))
	m.Write("bin/nomad", fmt.Sprintf(quietNomad, os.Getenv(ProgramVariable)))
	m.Write("quiet.hcl", quiet)
	m.Write("passwd", fmt.Sprintf("user:x:%d:%d:User:%s:/bin/sh\n", os.Getuid(), os.Getgid(), home)) // where ssh finds the home
	args := []string{"--uts", "--pid", "--mount-proc", "--kill-child", "sh", "-ec", boot, "hostname " + name}
	if subnet != "" {
		args[len(args)-1] += "; " + fmt.Sprintf(uplink, subnet)
		args = append([]string{"--net"}, args...)
	}
	m.first = capable("unshare", args...)
	m.first.Dir, m.first.Env = home, []string{"PATH=" + home + "/bin:" + SystemPath, "HOME=" + home, "USER=user", "TMPDIR=" + os.TempDir()}
	var err error
	m.keys, err = m.first.StdinPipe()
	check(t, err)
	out, err := m.first.StdoutPipe()
	check(t, err)
	m.prompt = bufio.NewReader(out)
	check(t, start(m.first, home))
	t.Cleanup(func() {
		m.Kill()
		rig.Eventually(t, "the machine's files are gone", func() bool { return exec.Command("sh", "-c", `chmod -R u+rwx "$0"; rm -rf "$0"`, home).Run() == nil })
	})
	m.awaitPrompt()
	if subnet != "" {
		check(t, ip(fmt.Sprintf("link add %s type veth peer name uplink netns %d", m.link, m.first.Process.Pid),
			fmt.Sprintf("address add %s.1/30 dev %s", subnet, m.link), "link set "+m.link+" up"))
	}
	_, err = fmt.Fprintln(m.keys)
	check(t, err)
	return m
}

// Write puts a file, which can be executed, in the home folder.
func (m *Machine) Write(name, content string) {
	m.t.Helper()
	check(m.t, os.WriteFile(filepath.Join(m.Home, name), []byte(content), 0o700))
}

// Type has the shell execute some lines, each of which must succeed. Its variables stay for the next.
func (m *Machine) Type(lines string) {
	m.t.Helper()
	m.Write("typed", lines)
	_, err := fmt.Fprintln(m.keys, `. "$HOME/typed" </dev/null >&2; echo`)
	check(m.t, err)
	m.awaitPrompt()
}

func (m *Machine) awaitPrompt() {
	m.t.Helper()
	if _, err := m.prompt.ReadString('\n'); err != nil {
		m.t.Fatalf("a command has failed:\n%s", m.Log())
	}
}

// Log is all that its commands have printed.
func (m *Machine) Log() string {
	log, _ := os.ReadFile(filepath.Join(m.Home, "log"))
	return string(log)
}

// Kill ends all of its processes at once.
func (m *Machine) Kill() { kill(m.first) }

// CutOff leaves its processes running, and drops whatever they send or are sent.
func (m *Machine) CutOff() { check(m.t, ip("link set "+m.link+" down")) }

// Reconnect undoes CutOff.
func (m *Machine) Reconnect() { check(m.t, ip("link set "+m.link+" up")) }
