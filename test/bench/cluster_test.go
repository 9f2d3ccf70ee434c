//go:build cluster

package bench

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	nomadapi "github.com/hashicorp/nomad/api"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/test/internal/nomad"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func forgeWithOneNode(b *testing.B, room int) (*nomad.Secured, *rig.Forge) {
	c := nomad.Start(b)
	c.AddNodes(room, "ash")
	f := c.Forge()
	f.Start()
	return c, f
}

// emptyJob returns when Nomad says that /bin/true has ended.
func emptyJob(b *testing.B, c *nomad.Secured, id string) {
	job := nomadapi.NewBatchJob(id, id, "global", 50).AddTaskGroup(nomadapi.NewTaskGroup("empty", 1).AddTask(nomadapi.NewTask("empty", "raw_exec").SetConfig("command", "/bin/true")))
	if _, _, err := c.API.Jobs().Register(job, nil); err != nil {
		b.Fatal(err)
	}
	for query := (&nomadapi.QueryOptions{}); ; {
		placed, meta, err := c.API.Jobs().Allocations(id, false, query)
		if err != nil {
			b.Fatal(err)
		}
		if query.WaitIndex = meta.LastIndex; len(placed) > 0 && placed[0].ClientStatus == nomadapi.AllocClientStatusComplete {
			return
		}
	}
}

// The target is 1,000 ms more than Nomad's own time.
func BenchmarkClusterWarmRun(b *testing.B) {
	c, f := forgeWithOneNode(b, 4)
	f.Seed("demo", rig.Files{"README.md": "demo\n"})
	run := func() { f.Admin.Run("run", "start", "demo", "warm", "--wait", "--", "true").OK() }
	run()
	var runs, jobs []time.Duration
	for b.Loop() {
		for range 7 {
			runs, jobs = append(runs, proof.Timed(run)), append(jobs, proof.Timed(func() { emptyJob(b, c, fmt.Sprint("empty-", len(jobs))) }))
		}
	}
	b.ReportMetric(proof.Median(runs), "ms/run")
	b.ReportMetric(proof.Median(runs)-proof.Median(jobs), "ms-over-nomad")
}

// The target is 2.
func BenchmarkClusterStep(b *testing.B) {
	_, remote := forgeWithOneNode(b, 2)
	local := rig.Start(b)
	times := map[*rig.Forge][]time.Duration{}
	for _, f := range []*rig.Forge{remote, local} {
		f.Seed("demo", rig.Files{"README.md": "demo\n"})
	}
	for b.Loop() {
		for _, f := range []*rig.Forge{remote, local, local, remote} {
			times[f] = append(times[f], stepTimes(f, 15, "count.txt")...)
		}
	}
	b.ReportMetric(proof.Median(times[remote]), "ms/step")
	b.ReportMetric(proof.Median(times[remote])/proof.Median(times[local]), "x-local")
}

func withCheck(b *testing.B, f *rig.Forge, script string) placesForge {
	agent := f.Admin.Agent("agent-1")
	f.Seed("demo", rig.Files{".bailey/policy.yaml": fmt.Sprintf("promotion: {checks: [{name: test, run: %q}]}\n", script)}, agent)
	return placesForge{Forge: f, b: b, agent: agent}
}

// awaitLong is for what takes longer than a test may wait.
func awaitLong(b *testing.B, what string, happened func() bool) {
	for began := time.Now(); !happened(); time.Sleep(250 * time.Millisecond) {
		if time.Since(began) > 15*time.Minute {
			b.Fatal("gave up waiting until", what)
		}
	}
}

// The target is 2.7, of at most 3.
func BenchmarkClusterThreeNodes(b *testing.B) {
	const checks = 24
	for b.Loop() {
		c, forge := forgeWithOneNode(b, 2)
		f := withCheck(b, forge, "sleep 10")
		round := func(n int) time.Duration {
			return proof.Timed(func() {
				f.open(fmt.Sprint("round-", n), checks, func(i int) string { return fmt.Sprint("file-", n, "-", i) })
				awaitLong(b, "the checks pass", func() bool {
					return len(rig.JSON[[]api.Place](f.Admin, "place", "list", "demo", "--checks", "passed", "--limit", "100")) == n*checks
				})
			})
		}
		one := round(1)
		c.AddNodes(2, "birch", "cedar")
		three := round(2)
		b.ReportMetric(three.Seconds(), "s/three-nodes")
		b.ReportMetric(float64(one)/float64(three), "x-one-node")
	}
}

// standIn answers the forge as Nomad would, and starts real workers as far as it has room. Nomad itself would add two large processes to each.
type standIn struct {
	b   *testing.B
	dir string

	mu      sync.Mutex
	room    int64
	jobs    map[string]*exec.Cmd
	started []int // the workers' processes
}

func (s *standIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var answer any = struct{}{}
	switch r.Method + " " + r.URL.Path {
	case "GET /v1/nodes":
		answer = []nomadapi.NodeListStub{{
			ID: "one", Status: "ready", SchedulingEligibility: "eligible", NodePool: "default", Drivers: map[string]*nomadapi.DriverInfo{"raw_exec": {Healthy: true}},
			NodeResources: &nomadapi.NodeResources{Cpu: nomadapi.NodeCpuResources{CpuShares: 1000 * s.room}, Memory: nomadapi.NodeMemoryResources{MemoryMB: 1 << 30}},
		}}
	case "GET /v1/jobs":
		listed := []nomadapi.JobListStub{}
		for id, worker := range s.jobs {
			if listed = append(listed, nomadapi.JobListStub{ID: id}); int64(len(s.started)) < s.room && worker.Process == nil {
				if err := worker.Start(); err != nil {
					s.b.Error(err)
					return
				}
				s.started = append(s.started, worker.Process.Pid)
			}
		}
		answer = listed
	case "PUT /v1/jobs":
		var request nomadapi.JobRegisterRequest
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			s.b.Error(err)
			return
		}
		worker := exec.Command(rig.Binary(s.b), "worker") // which ends when the forge does
		for name, value := range request.Job.TaskGroups[0].Tasks[0].Env {
			worker.Env = append(worker.Env, name+"="+value)
		}
		worker.Env = append(worker.Env, "PATH="+os.Getenv("PATH"), "BAILEY_NODE_ID=one", "BAILEY_NODE_NAME=one", "BAILEY_NODE_DIR="+s.dir)
		s.jobs[*request.Job.ID] = worker
	}
	w.Header().Set("X-Nomad-Index", "1")
	w.Header().Set("X-Nomad-LastContact", "0")
	_ = json.NewEncoder(w).Encode(answer) // the forge asks again
}

// pauseSandboxes stops the first process of each, which would measure it 20 times a second. Hundreds of those need more processors
// than one machine has. The workers go on, and the forge sees no difference.
func (s *standIn) pauseSandboxes() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, worker := range s.started {
		lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", worker))
		for _, list := range lists {
			children, _ := os.ReadFile(list)
			for child := range strings.FieldsSeq(string(children)) {
				pid, _ := strconv.Atoi(child)
				if err := syscall.Kill(pid, syscall.SIGSTOP); err != nil {
					s.b.Fatal(err)
				}
			}
		}
	}
}

// availableMemory is the machine's, in MB.
func availableMemory() (mb int) {
	info, _ := os.ReadFile("/proc/meminfo")
	_, value, _ := strings.Cut(string(info), "MemAvailable:")
	_, _ = fmt.Sscan(value, &mb) // or there seems to be none
	return mb / 1000
}

// BenchmarkClusterWorkers has 500 workers, or BENCH_WORKERS, each in the midst of a check. The target is 1 MB of the forge's memory for each.
// They come 20 at a time, so that the figure is not that of the rush. The second figure charges them with all of the forge's memory.
func BenchmarkClusterWorkers(b *testing.B) {
	workers, err := strconv.Atoi(cmp.Or(os.Getenv("BENCH_WORKERS"), "500"))
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		dir, err := os.MkdirTemp("", "node-") //nolint:usetesting // workers outlast the benchmark by a moment, and the command isolate removes it
		if err != nil {
			b.Fatal(err)
		}
		s := &standIn{b: b, dir: dir + "/bailey", jobs: map[string]*exec.Cmd{}}
		server := httptest.NewServer(s)
		b.Cleanup(server.Close)
		f := withCheck(b, rig.Start(b, "--executor", "nomad", "--nomad", server.URL), "touch begun; exec sleep 3000")
		f.open("open", workers, func(i int) string { return fmt.Sprint("file-", i) })
		var before float64
		for room := 1; ; room = min(room+20, workers) {
			s.mu.Lock()
			s.room = int64(room)
			s.mu.Unlock()
			awaitLong(b, "the checks have begun", func() bool { return countFiles(dir+"/bailey/*/*/tmp/*/files/begun") >= room })
			if s.pauseSandboxes(); availableMemory() < 2000 {
				b.Fatalf("the machine has too little memory for more than %d workers", room)
			}
			if room == 1 {
				before = serverMemory(b, f.Forge, "RssAnon")
			} else if room == workers {
				break
			}
		}
		after := serverMemory(b, f.Forge, "RssAnon")
		if strings.Contains(f.Log(), "lost a worker") {
			b.Fatal("not all of the workers have stayed connected")
		}
		b.ReportMetric((after-before)/float64(workers-1), "MB/worker")
		b.ReportMetric(after/float64(workers), "MB-in-all/worker")
	}
}

func countFiles(pattern string) int {
	found, _ := filepath.Glob(pattern)
	return len(found)
}
