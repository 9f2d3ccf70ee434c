// Package nomad launches workers as batch jobs of HashiCorp Nomad, with its raw_exec driver.
package nomad

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/runs/cluster"
)

const (
	driver, pool = "raw_exec", api.NodePoolDefault
	taskName     = "worker"
	requestTime  = 20 * time.Second
	maxRequests  = 16 // at once; by default Nomad allows a client 100 connections
	mebibyte     = 1 << 20
)

// Launcher implements [cluster.Launcher].
type Launcher struct {
	Address string // without a password
	client  *api.Client
	program string
	turns   chan struct{}
}

// New takes the token, namespace, region and TLS settings from the variables that Nomad's own command reads, and without an address that too.
func New(address string) (*Launcher, error) {
	config := api.DefaultConfig()
	config.Address = cmp.Or(address, os.Getenv("NOMAD_ADDR"))
	u, err := url.Parse(config.Address)
	if err != nil || !slices.Contains([]string{"http", "https", "unix"}, u.Scheme) || u.Host+u.Path == "" {
		return nil, fault.New(fault.Usage, "the address of Nomad is missing, or is no URL").Hint("give it like --nomad https://nomad.example.com:4646")
	}
	client, err := api.NewClient(config)
	if err != nil {
		return nil, fault.New(fault.Invalid, "cannot use the TLS settings for Nomad: %v", err).Hint("check NOMAD_CACERT, NOMAD_CLIENT_CERT and NOMAD_CLIENT_KEY")
	}
	program, err := os.Executable()
	u.User = nil
	return &Launcher{Address: u.String(), client: client, program: program, turns: make(chan struct{}, maxRequests)}, err
}

// ask makes one request, and explains its failure.
func (l *Launcher) ask(ctx context.Context, request func(*api.QueryOptions, *api.WriteOptions) error) error {
	select {
	case l.turns <- struct{}{}:
		defer func() { <-l.turns }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, requestTime)
	defer cancel()
	err := request(new(api.QueryOptions).WithContext(ctx), new(api.WriteOptions).WithContext(ctx))
	reply, answered := errors.AsType[api.UnexpectedResponseError](err)
	switch {
	case err == nil:
		return nil
	case answered && (reply.StatusCode() == http.StatusForbidden || strings.Contains(reply.Body(), "ACL token")):
		return fault.New(fault.Denied, "Nomad at %s refuses the forge's token: %.300s", l.Address, reply.Body()).
			Hint("set NOMAD_TOKEN to one that may read nodes, and submit, list and read jobs and their logs in the namespace")
	case answered:
		return fault.New(fault.Conflict, "Nomad at %s answers with status %d: %.300s", l.Address, reply.StatusCode(), reply.Body()).
			Hint("check the cluster with `nomad server members`, and the scheme of its address, NOMAD_NAMESPACE and NOMAD_REGION")
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // without a job's ID, so that the message stays the same
	}
	return fault.New(fault.Conflict, "cannot reach Nomad at %s: %v", l.Address, err).Hint("check that it is running, and the forge's --nomad and TLS settings")
}

// jobOf executes the bailey on the node's PATH, or else the one that is where the forge has its own.
func (l *Launcher) jobOf(t cluster.Task) *api.Job {
	task := api.NewTask(taskName, driver).SetConfig("command", "/bin/sh").SetConfig("args", []string{"-c", `exec "$(command -v bailey || echo "$0")" worker`, l.program})
	task.Resources = &api.Resources{CPU: &t.CPU, MemoryMB: new(megabytes(t.Size))}
	task.LogConfig = &api.LogConfig{MaxFiles: new(1), MaxFileSizeMB: new(1)}
	task.Env = map[string]string{
		cluster.NodeIDVariable: "${node.unique.id}", cluster.NodeNameVariable: "${node.unique.name}",
		cluster.NodeDirVariable: "${NOMAD_ALLOC_DIR}/../../../bailey", // in Nomad's data directory, which is the node's own and which tasks can write to
	}
	maps.Copy(task.Env, t.Env)
	group := api.NewTaskGroup(taskName, 1).AddTask(task)
	group.EphemeralDisk = &api.EphemeralDisk{SizeMB: new(10)}
	group.RestartPolicy = &api.RestartPolicy{Attempts: new(0), Mode: new(api.RestartPolicyModeFail)}
	group.ReschedulePolicy = &api.ReschedulePolicy{Attempts: new(0), Unlimited: new(false)}
	job := (&api.Job{ID: &t.ID, Name: &t.ID, Type: new(api.JobTypeBatch), Datacenters: []string{"*"}, NodePool: new(pool)}).AddTaskGroup(group)
	if t.Only != "" {
		job.Constrain(api.NewConstraint("${node.unique.id}", "=", t.Only))
	}
	if t.Prefer != "" { // it takes both to outweigh Nomad's liking for the fullest node
		job.AddAffinity(api.NewAffinity("${node.unique.name}", "=", t.Prefer, 100)).AddAffinity(api.NewAffinity("${node.unique.name}", "!=", t.Prefer, -100))
	}
	for _, id := range t.Avoid {
		job.AddAffinity(api.NewAffinity("${node.unique.id}", "=", id, -100))
	}
	return job
}

func megabytes(size cluster.Size) int { return int((size.Memory + mebibyte - 1) / mebibyte) }

// Start implements [cluster.Launcher].
func (l *Launcher) Start(ctx context.Context, t cluster.Task) error {
	return l.ask(ctx, func(_ *api.QueryOptions, w *api.WriteOptions) error {
		_, _, err := l.client.Jobs().Register(l.jobOf(t), w)
		return err
	})
}

// Remove implements [cluster.Launcher].
func (l *Launcher) Remove(ctx context.Context, id string) error {
	return l.ask(ctx, func(_ *api.QueryOptions, w *api.WriteOptions) error {
		_, _, err := l.client.Jobs().Deregister(id, true, w)
		return err
	})
}

// List implements [cluster.Launcher].
func (l *Launcher) List(ctx context.Context, prefix string) (map[string]cluster.TaskState, error) {
	states := map[string]cluster.TaskState{}
	return states, l.ask(ctx, func(q *api.QueryOptions, _ *api.WriteOptions) error {
		q.Prefix = prefix
		jobs, _, err := l.client.Jobs().List(q)
		for _, job := range jobs {
			switch s := cmp.Or(job.JobSummary, &api.JobSummary{}).Summary[taskName]; {
			case job.Stop || s.Complete+s.Lost+s.Unknown > 0:
				states[job.ID] = cluster.Ended
			case s.Failed > 0:
				states[job.ID] = cluster.Crashed
			default:
				states[job.ID] = cluster.Live
			}
		}
		return err
	})
}

// WhyEnded implements [cluster.Launcher].
func (l *Launcher) WhyEnded(ctx context.Context, id string) (node cluster.Node, why string) {
	why = "its job was stopped in Nomad"
	_ = l.ask(ctx, func(q *api.QueryOptions, _ *api.WriteOptions) error { // whatever fails here only leaves less to say
		allocations, _, err := l.client.Jobs().Allocations(id, true, q)
		if len(allocations) == 0 {
			return err
		}
		first := allocations[len(allocations)-1]
		node, why = cluster.Node{ID: first.NodeID, Name: first.NodeName}, "its allocation is "+first.ClientStatus
		if first.ClientStatus != api.AllocClientStatusFailed {
			return nil
		}
		for _, event := range cmp.Or(first.TaskStates[taskName], &api.TaskState{}).Events {
			if slices.Contains([]string{api.TaskTerminated, api.TaskDriverFailure, api.TaskSetupFailure}, event.Type) {
				why = event.DisplayMessage
			}
		}
		q.Params = map[string]string{"task": taskName, "type": "stderr", "plain": "true", "origin": "start"}
		log, err := l.client.Raw().Response("/v1/client/fs/logs/"+first.ID, q)
		if err != nil {
			return err
		}
		defer log.Close()
		if said, _ := io.ReadAll(io.LimitReader(log, 1<<10)); len(said) > 0 {
			why = strings.Join(strings.Fields(strings.ReplaceAll(strings.TrimPrefix(string(said), "bailey: "), "\nhint:", ";")), " ")
		}
		return nil
	})
	return node, why
}

// WhyWaiting implements [cluster.Launcher] with a dry run, and words it as `nomad job plan` does.
func (l *Launcher) WhyWaiting(ctx context.Context, t cluster.Task) (string, error) {
	var failed *api.AllocationMetric
	err := l.ask(ctx, func(_ *api.QueryOptions, w *api.WriteOptions) error {
		plan, _, err := l.client.Jobs().Plan(l.jobOf(t), false, w)
		if err == nil {
			failed = plan.FailedTGAllocs[taskName]
		}
		return err
	})
	if failed == nil {
		return "", err
	}
	var causes []string
	if failed.NodesEvaluated == 0 {
		causes = append(causes, "no nodes were eligible for evaluation")
	}
	for _, name := range slices.Sorted(maps.Keys(failed.ConstraintFiltered)) {
		causes = append(causes, fmt.Sprintf("constraint %q: %d nodes excluded by filter", name, failed.ConstraintFiltered[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(failed.DimensionExhausted)) {
		causes = append(causes, fmt.Sprintf("dimension %q exhausted on %d nodes", name, failed.DimensionExhausted[name]))
	}
	for _, name := range failed.QuotaExhausted {
		causes = append(causes, fmt.Sprintf("quota limit hit %q", name))
	}
	return fmt.Sprintf("Nomad cannot place a job of %d MHz and %d MiB: %s", t.CPU, megabytes(t.Size), cmp.Or(strings.Join(causes, "; "), "resources exhausted")), nil
}

// Nodes implements [cluster.Launcher].
func (l *Launcher) Nodes(ctx context.Context, size cluster.Size) (nodes []cluster.Node, err error) {
	err = l.ask(ctx, func(q *api.QueryOptions, _ *api.WriteOptions) error {
		q.Params = map[string]string{"resources": "true"}
		listed, _, err := l.client.Nodes().List(q)
		for _, n := range listed {
			node := cluster.Node{ID: n.ID, Name: n.Name}
			node.Ready = n.Status == api.NodeStatusReady && n.SchedulingEligibility == api.NodeSchedulingEligible && n.NodePool == pool && cmp.Or(n.Drivers[driver], &api.DriverInfo{}).Healthy
			if has, reserved := n.NodeResources, cmp.Or(n.ReservedResources, &api.NodeReservedResources{}); node.Ready && has != nil {
				node.Room = max(0, min(int(has.Cpu.CpuShares-int64(reserved.Cpu.CpuShares))/size.CPU, int(has.Memory.MemoryMB-int64(reserved.Memory.MemoryMB))/megabytes(size)))
			}
			nodes = append(nodes, node)
		}
		return err
	})
	return nodes, err
}
