package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/dustin/go-humanize/english"

	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/runs/cluster"
	"github.com/bailey-forge/bailey/runs/cluster/nomad"
	"github.com/bailey-forge/bailey/sandbox"
)

const clusterCheck = "cluster"

func (e exam) hasCluster() bool {
	state, _ := cluster.ReadState(filepath.Join(e.data, host.RunsDir)) // the cluster's own check reports that
	return state.Address != ""
}

// cluster asks Nomad what a forge would, with the variables of this process, and starts no job.
func (e exam) cluster(ctx context.Context, address string) {
	dir := filepath.Join(e.data, host.RunsDir)
	state, err := cluster.ReadState(dir)
	if err != nil && !errors.As(err, new(*fs.PathError)) { // a folder that cannot be read has been reported
		e.outcome(clusterCheck, err, "", "stop the forge, and remove cluster.json from "+dir)
		return
	}
	for _, node := range state.Outdated(dir) {
		e.report(Check{"node " + node, Warning, "it has yet to erase its copy of a repository, after a purge, a deletion or the end of a grant",
			"wait until it is back. If it has left for good, remove the folder bailey from its Nomad data directory, and cluster.json from " + dir + " while the forge is stopped"})
	}
	if address = cmp.Or(address, state.Address); address == "" {
		return
	}
	if err := e.nodes(ctx, address, state); err != nil {
		e.outcome(clusterCheck, err, "", "")
	}
}

func (e exam) nodes(ctx context.Context, address string, state cluster.State) error {
	launcher, err := nomad.New(address)
	if err != nil {
		return err
	}
	task := cluster.Task{ID: "bailey-doctor", Size: cmp.Or(state.Size, cluster.Size{CPU: cluster.DefaultCPU, Memory: sandbox.DefaultLimits().Memory})}
	nodes, err := launcher.Nodes(ctx, task.Size)
	if err != nil {
		return err
	}
	if _, err := launcher.List(ctx, task.ID); err != nil {
		return err
	}
	why, err := launcher.WhyWaiting(ctx, task) // which needs the right to submit a job
	if err != nil {
		return err
	}
	ready, room := 0, 0
	for _, node := range nodes {
		if room += node.Room; node.Ready {
			ready++
		}
	}
	if room == 0 {
		e.report(Check{clusterCheck, Failed, "a job fits no node: " + cmp.Or(why, "none is ready"), cluster.FitHint})
	} else {
		e.report(Check{clusterCheck, OK, fmt.Sprintf("Nomad at %s has %s, with room for %s", launcher.Address, english.Plural(ready, "ready node", ""), english.Plural(room, "job", "")), ""})
	}
	for _, node := range nodes {
		if said := state.Nodes[node.ID]; said.Problem != "" && node.Ready {
			e.report(Check{"node " + node.Name, Failed, "its latest worker took no job: " + said.Problem, cmp.Or(said.Hint, "mend that on the node") + "; its next job clears this"})
		}
	}
	return nil
}
