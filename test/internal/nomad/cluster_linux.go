package nomad

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/hashicorp/nomad/api"

	"github.com/bailey-forge/bailey/test/internal/rig"
)

// Namespace is the one that [Secured.Token] may use.
const Namespace = "bailey"

// policy is the one in docs/guides/cluster.md.
const policy = `
namespace "bailey" { capabilities = ["submit-job", "list-jobs", "read-job", "read-logs"] }
node { policy = "read" }`

// RunMemory is what the jobs of [Secured.Forge] ask for, in MiB.
const RunMemory = 512

const withTokens = "\nacl { enabled = true }\n"

// Secured is a cluster that needs tokens, and whose nodes are machines apart.
type Secured struct {
	*Cluster
	Token string // for a forge

	t testing.TB
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Start runs a server with no node until the test ends. It takes a node for lost after some 20 seconds of silence.
func Start(t testing.TB) *Secured {
	t.Helper()
	c, err := startServer(filepath.Join(t.TempDir(), "server"), Hub, "", withTokens+`
server {
  enabled           = true
  bootstrap_expect  = 1
  min_heartbeat_ttl = "2s"
  heartbeat_grace   = "15s"
}`)
	check(t, err)
	t.Cleanup(func() { kill(c.server) })
	admin, _, err := c.API.ACLTokens().Bootstrap(nil)
	check(t, err)
	c.API.SetSecretID(admin.SecretID)
	_, err = c.API.Namespaces().Register(&api.Namespace{Name: Namespace}, nil)
	check(t, err)
	c.API.SetNamespace(Namespace)
	_, err = c.API.ACLPolicies().Upsert(&api.ACLPolicy{Name: "bailey", Rules: policy}, nil)
	check(t, err)
	token, _, err := c.API.ACLTokens().Create(&api.ACLToken{Type: "client", Policies: []string{"bailey"}}, nil)
	check(t, err)
	return &Secured{c, token.SecretID, t}
}

func kill(cmd *exec.Cmd) {
	_ = cmd.Process.Kill() // it may have ended
	_ = cmd.Wait()
}

// Env has the variables with which a forge uses the cluster.
func (c *Secured) Env() []string {
	return []string{"NOMAD_TOKEN=" + c.Token, "NOMAD_NAMESPACE=" + Namespace}
}

// Forge describes a forge that uses the cluster, and that its nodes can reach. It is not started.
func (c *Secured) Forge() *rig.Forge {
	f := rig.New(c.t, c.t.TempDir())
	f.Flags = []string{"--executor", "nomad", "--nomad", c.URL, "--run-memory", fmt.Sprint(RunMemory, "MiB"),
		"--ssh", "0.0.0.0" + f.SSH[len("127.0.0.1"):], "--http", f.HTTP, "--url", "http://" + Hub + f.HTTP[len("127.0.0.1"):]}
	f.Prepare = func(cmd *exec.Cmd) { cmd.Env = append(cmd.Env, c.Env()...) }
	return f
}

// Jobs lists those of the forge's namespace.
func (c *Secured) Jobs() []*api.JobListStub {
	c.t.Helper()
	jobs, _, err := c.API.Jobs().List(nil)
	check(c.t, err)
	return jobs
}

// Node is a client of Nomad with a network and processes of its own.
type Node struct {
	Name   string
	Bailey string // the first on its PATH, which is a link
	Caches string

	t     testing.TB
	link  string
	first *exec.Cmd
}

// boot has its link made, and then gives up the right to change it.
const boot = `echo; read -r _; exec >&2
ip link set lo up; ip address add "$0.2/30" dev uplink; ip link set uplink up; ip route add ` + Hub + ` via "$0.1"
exec setpriv --ambient-caps=-all --inh-caps=-all sh -c '"$@" & wait' sh "$@"`

// AddNodes returns once each is ready, with room for so many jobs of a [Secured.Forge].
func (c *Secured) AddNodes(room int, names ...string) (nodes []*Node) {
	c.t.Helper()
	for _, name := range names {
		dir := filepath.Join(filepath.Dir(c.dir), name)
		// Half a job's memory is left for the tasks that erase caches.
		client := fmt.Sprintf("enabled = true\nservers = [%q]\ncpu_total_compute = 100000\nmemory_total_mb = %d", c.rpc, room*RunMemory+RunMemory/2)
		n, args, err := configure(dir, "127.0.0.1", client, withTokens)
		check(c.t, err)
		subnet := fmt.Sprint("10.77.", n)
		node := &Node{Name: name, Bailey: dir + "/bailey", Caches: dir + "/data/bailey", t: c.t, link: fmt.Sprint(linkPrefix, n)}
		check(c.t, os.Symlink(rig.Binary(c.t), node.Bailey))
		node.first = capable("unshare", append([]string{"--net", "--pid", "--mount-proc", "--kill-child", "sh", "-ec", boot, subnet}, args...)...)
		node.first.Env = []string{"PATH=" + dir + ":" + SystemPath, "HOME=" + dir, "TMPDIR=" + os.TempDir()}
		in, err := node.first.StdinPipe()
		check(c.t, err)
		out, err := node.first.StdoutPipe()
		check(c.t, err)
		check(c.t, start(node.first, dir))
		c.t.Cleanup(func() {
			node.Kill()
			rig.Eventually(c.t, "the node's files are gone", func() bool { return exec.Command("sh", "-c", `chmod -R u+rwx "$0"; rm -rf "$0"`, dir).Run() == nil })
		})
		_, err = bufio.NewReader(out).ReadString('\n')
		check(c.t, err)
		check(c.t, ip(fmt.Sprintf("link add %s type veth peer name uplink netns %d", node.link, node.first.Process.Pid),
			fmt.Sprintf("address add %s.1/30 dev %s", subnet, node.link), "link set "+node.link+" up"))
		_, err = fmt.Fprintln(in)
		check(c.t, err)
		nodes = append(nodes, node)
	}
	for _, node := range nodes {
		check(c.t, await(filepath.Dir(node.Bailey), func() bool { return c.Ready(node.Name) }))
	}
	return nodes
}

// Kill ends all of a node's processes at once.
func (n *Node) Kill() { kill(n.first) }

// CutOff leaves its processes running, and drops whatever they send or are sent.
func (n *Node) CutOff() { check(n.t, ip("link set "+n.link+" down")) }

// Reconnect undoes CutOff.
func (n *Node) Reconnect() { check(n.t, ip("link set "+n.link+" up")) }
