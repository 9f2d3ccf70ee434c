package nomad

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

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

// Start runs a server with no node until the test ends. It takes no node for lost, however busy the machine is.
func Start(t testing.TB) *Secured { return StartWatching(t, time.Hour) }

// StartWatching is [Start] for a server that gives up a node after about so much silence.
func StartWatching(t testing.TB, silence time.Duration) *Secured {
	t.Helper()
	c, err := startServer(filepath.Join(t.TempDir(), "server"), Hub, "", withTokens+fmt.Sprintf(`
server {
  enabled           = true
  bootstrap_expect  = 1
  min_heartbeat_ttl = "2s"
  heartbeat_grace   = %q
}`, silence))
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
	web := Hub + f.HTTP[len("127.0.0.1"):]
	f.Flags = []string{"--executor", "nomad", "--nomad", c.URL, "--run-memory", fmt.Sprint(RunMemory, "MiB"),
		"--ssh", "0.0.0.0" + f.SSH[len("127.0.0.1"):], "--http", web, "--url", "http://" + web}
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

// Node is a client of Nomad, on a machine of its own.
type Node struct {
	*Machine
	Name, Caches string
}

// AddNodes returns once each is ready, with room for so many jobs of a [Secured.Forge].
func (c *Secured) AddNodes(room int, names ...string) (nodes []*Node) {
	c.t.Helper()
	for _, name := range names {
		m := NewMachine(c.t, name)
		// Half a job's memory is left for the tasks that erase caches.
		client := fmt.Sprintf("enabled = true\nservers = [%q]\ncpu_total_compute = 100000\nmemory_total_mb = %d", c.rpc, room*RunMemory+RunMemory/2)
		_, err := configure(m.Home, "127.0.0.1", client, withTokens)
		check(c.t, err)
		m.Type("nomad agent -config agent.hcl &")
		nodes = append(nodes, &Node{m, name, m.Home + "/data/bailey"})
	}
	for _, node := range nodes {
		check(c.t, await(node.Home, func() bool { return c.Ready(node.Name) }))
	}
	return nodes
}
