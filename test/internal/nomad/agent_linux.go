// Package nomad starts real clusters for the tests that scripts/test-cluster runs. It refuses to anywhere but inside the command isolate.
package nomad

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/hashicorp/nomad/api"
)

// The variables that the command isolate sets.
const (
	IsolatedVariable = "BAILEY_TEST_ISOLATED"
	ProgramVariable  = "BAILEY_TEST_NOMAD"
)

// SystemPath has no folder of any user's.
const SystemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// quiet turns off all that Nomad looks for by itself: updates, Consul, Vault, the clouds' metadata services, and the daemons of other drivers.
const quiet = `
disable_update_check = true
consul {
  auto_advertise   = false
  server_auto_join = false
  client_auto_join = false
}
client {
  options = {
    "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean,consul,vault"
    "driver.allowlist"     = "raw_exec"
  }
  network_interface        = "lo"
  gc_disk_usage_threshold  = 100
  gc_inode_usage_threshold = 100
}
`

const startTime = 2 * time.Minute // only ends a hung test

// Cluster is a Nomad server.
type Cluster struct {
	URL string
	API *api.Client // which may do anything

	rpc    string
	server *exec.Cmd
}

var agents atomic.Int32

// configure writes an agent's settings to agent.hcl, and those of quiet beside it, and returns its HTTP port. client is the body of that block.
func configure(dir, address, client, more string) (port int, err error) {
	if err := checkIsolation(); err != nil {
		return 0, err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return 0, err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return 0, err
	}
	if err := os.WriteFile(dir+"/quiet.hcl", []byte(quiet), 0o644); err != nil {
		return 0, err
	}
	port = 12000 + 3*int(agents.Add(1))
	text := "client {\n" + client + "\n}\n" + more + fmt.Sprintf(`
plugin "raw_exec" {
  config { enabled = true }
}
name      = %q
data_dir  = %q
bind_addr = %q
ports {
  http = %d
  rpc  = %d
  serf = %d
}
advertise {
  http = %[3]q
  rpc  = %[3]q
  serf = %[3]q
}
`, filepath.Base(dir), dir+"/data", address, port, port+1, port+2)
	return port, os.WriteFile(dir+"/agent.hcl", []byte(text), 0o644)
}

// start sends an agent's output to a file in its folder.
func start(cmd *exec.Cmd, dir string) error {
	log, err := os.OpenFile(filepath.Join(dir, "log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer log.Close()
	if cmd.Stderr = log; cmd.Stdout == nil {
		cmd.Stdout = log
	}
	return cmd.Start()
}

func startServer(dir, address, client, more string) (*Cluster, error) {
	port, err := configure(dir, address, client, more)
	if err != nil {
		return nil, err
	}
	c := &Cluster{URL: fmt.Sprintf("http://%s:%d", address, port), rpc: fmt.Sprint(address, ":", port+1),
		server: exec.Command(os.Getenv(ProgramVariable), "agent", "-config", dir+"/agent.hcl", "-config", dir+"/quiet.hcl")}
	if c.API, err = api.NewClient(&api.Config{Address: c.URL}); err != nil {
		return nil, err
	}
	if err := start(c.server, dir); err != nil {
		return nil, err
	}
	return c, await(dir, func() bool {
		leader, _ := c.API.Status().Leader()
		return leader != ""
	})
}

// await gives up with the log of the agent in dir.
func await(dir string, happened func() bool) error {
	for began := time.Now(); !happened(); time.Sleep(100 * time.Millisecond) {
		if time.Since(began) > startTime {
			log, _ := os.ReadFile(filepath.Join(dir, "log"))
			return errors.New("an agent of Nomad is not ready:\n" + string(log))
		}
	}
	return nil
}

// stub is nil for a node that the server does not know.
func (c *Cluster) stub(name string) *api.NodeListStub {
	nodes, _, _ := c.API.Nodes().List(nil)
	for _, node := range nodes {
		if node.Name == name {
			return node
		}
	}
	return nil
}

// Ready reports whether the server gives a node tasks.
func (c *Cluster) Ready(name string) bool {
	node := c.stub(name)
	return node != nil && node.Status == api.NodeStatusReady && node.Drivers["raw_exec"] != nil && node.Drivers["raw_exec"].Healthy
}

// StartSingle starts one agent on loopback, which is both the server and a node that has room for anything. Nothing stops it.
func StartSingle(dir string) (*Cluster, error) {
	c, err := startServer(dir, "127.0.0.1", "enabled = true\ncpu_total_compute = 1000000\nmemory_total_mb = 4000000\ngc_max_allocs = 5000", `
server {
  enabled          = true
  bootstrap_expect = 1
  heartbeat_grace  = "10m"
}`)
	if err != nil {
		return nil, err
	}
	return c, await(dir, func() bool { return c.Ready(filepath.Base(dir)) })
}
