package index

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/memory/internal/graph"
	"github.com/bailey-forge/bailey/memory/internal/record"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs"
)

const recordsPerJob = 100

// chainPrefixes are the hidden refs that are indexed.
var chainPrefixes = []string{record.Ref, refs.Hidden + "places/", refs.Hidden + "tasks/", runs.RefPrefix}

var errOtherLedger = errors.New("the index was built from another ledger")

// Plan queues the work of the ledger's entries up to at.
func (x *Index) Plan(repo *refs.Repo, at *refs.Snapshot) error {
	changed, oldest := map[string]bool{}, at.Tip()
	var moves []move
	var landings []branchMove
	purged := false
	for entry, err := range repo.EntriesAfter(x.Graph.Planned, at) {
		if err != nil {
			return err
		}
		oldest, purged = entry.Parent, purged || entry.Kind == refs.KindPurge
		for _, u := range entry.Updates {
			if slices.ContainsFunc(chainPrefixes, func(prefix string) bool { return strings.HasPrefix(u.Ref, prefix) }) {
				changed[u.Ref] = true
			}
		}
		for applied, err := range repo.Applied(entry) {
			if err != nil {
				return err
			}
			moves = append(moves, trunkMoves(applied)...)
			landings = append(landings, targetMoves(applied)...)
		}
	}
	if oldest != x.Graph.Entry || x.Graph.Planned > at.Seq() {
		return errOtherLedger
	}
	if x.Graph.Indexed(graph.Code) == x.Graph.Planned {
		x.Done = 0
	}
	x.Graph.Begin()
	for _, ref := range slices.Sorted(maps.Keys(changed)) {
		if old := x.Graph.Advance(ref, at.Get(ref)); old != at.Get(ref) {
			x.Graph.Enqueue(graph.Job{Queue: graph.Records, After: x.Graph.Planned, Size: 1}, work{Chain: &refs.Update{Ref: ref, Old: old, New: at.Get(ref)}})
		}
	}
	if slices.Reverse(moves); purged {
		moves = x.withoutPurged(moves)
	}
	slices.Reverse(landings)
	for _, m := range moves {
		landings = append(landings, branchMove{Old: m.Old, New: m.New})
	}
	if purged {
		landings = wholeBranches(at, landings)
	}
	for _, m := range landings {
		if (purged || !m.Old.IsZero()) && !m.New.IsZero() {
			x.Graph.Enqueue(graph.Job{Queue: graph.Records, After: x.Graph.Planned, Size: 1}, work{Reverts: &m})
		}
	}
	x.planTrunk(at.TrunkTip(), moves...)
	x.Graph.Planned, x.Graph.Entry = at.Seq(), at.Tip()
	x.Graph.Commit()
	return x.Graph.Err()
}

func trunkMoves(entry refs.Entry) (moves []move) {
	for _, u := range entry.Updates {
		if u.Ref != refs.Heads+entry.Trunk {
			continue
		}
		m := move{Old: u.Old, New: u.New, Time: entry.Time}
		if entry.Kind != places.KindPromote && entry.Kind != refs.KindPurge { // neither pushes what it brings
			m.Pusher = entry.Actor.Name
		}
		moves = append(moves, m)
	}
	return moves
}

// targetMoves lists the moves of branches that are neither the trunk nor a Place's own.
func targetMoves(entry refs.Entry) (moves []branchMove) {
	if entry.Kind != places.KindPromote && slices.ContainsFunc(entry.Updates, func(u refs.Update) bool { return strings.HasPrefix(u.Ref, places.RefPrefix) }) {
		return nil
	}
	for _, u := range entry.Updates {
		if branch, ok := strings.CutPrefix(u.Ref, refs.Heads); ok && branch != entry.Trunk {
			moves = append(moves, branchMove{u.Old, u.New, branch})
		}
	}
	return moves
}

// wholeBranches gives the history of each branch that has moved, since after a purge the moves name commits that are gone.
func wholeBranches(at *refs.Snapshot, moves []branchMove) (whole []branchMove) {
	seen := map[string]bool{}
	for _, m := range moves {
		if !seen[m.Target] {
			seen[m.Target], whole = true, append(whole, branchMove{New: at.Get(refs.Heads + cmp.Or(m.Target, at.Trunk())), Target: m.Target})
		}
	}
	return whole
}

// PlanHistory queues a history that has no ledger, as if it were the trunk.
func (x *Index) PlanHistory(tip object.ID) error {
	x.Graph.Begin()
	x.planTrunk(tip, move{Old: x.Graph.Trunk, New: tip})
	x.Graph.Planned++
	x.Graph.Commit()
	return x.Graph.Err()
}

func (x *Index) planTrunk(tip object.ID, moves ...move) {
	job := graph.Job{Queue: graph.Code, After: x.Graph.Planned, Size: 1}
	if tip != x.Graph.Trunk {
		x.Graph.Enqueue(job, work{Compare: &[2]object.ID{x.Graph.Trunk, tip}})
	}
	for _, m := range moves {
		x.Graph.Enqueue(job, work{Move: &m})
	}
	x.Graph.Trunk = tip
}

// links lists what a chain has gained, oldest first. It fails if the chain was rewritten.
func (x *Index) links(u refs.Update) (links []object.ID, err error) {
	// A follower's own links give way to the home's version of them, which starts where they did.
	own, known := []object.ID{u.Old}, map[object.ID]bool{u.Old: true}
	for id := u.Old; refs.Provisional(x.Objects, id); own, known[id] = append(own, id), true {
		if id, err = x.previous(id); err != nil {
			return nil, err
		}
	}
	id := u.New
	for !known[id] {
		if id.IsZero() {
			return nil, fmt.Errorf("%s has been rewritten", u.Ref)
		}
		links = append(links, id)
		if id, err = x.previous(id); err != nil {
			return nil, err
		}
	}
	if slices.Reverse(links); u.Ref == record.Ref {
		err = x.checkAcceptedByHome(own[:slices.Index(own, id)], links)
	}
	return links, err
}

// checkAcceptedByHome fails if the home has refused one of a follower's records, since no job undoes what one did.
func (x *Index) checkAcceptedByHome(own, taken []object.ID) error {
	if len(own) == 0 {
		return nil
	}
	atHome := map[string]bool{}
	for i, id := range slices.Concat(taken, own) {
		r, err := record.Read(x.Objects, id)
		if err != nil {
			return err
		}
		if meaning := fmt.Sprint(r.Kind, r.ID, r.Episodes); i < len(taken) {
			atHome[meaning] = true
		} else if !atHome[meaning] {
			return fmt.Errorf("the home has not taken the record %s", id.Short())
		}
	}
	return nil
}

func (x *Index) previous(id object.ID) (object.ID, error) {
	commit, err := object.ReadCommit(x.Objects, id)
	return commit.FirstParent(), err
}

// indexChain indexes what a Place, a task or a run has gained.
func (x *Index) indexChain(u refs.Update) error {
	if u.Ref == record.Ref {
		return x.planEpisodes(u)
	}
	if !u.Old.IsZero() && !refs.Provisional(x.Objects, u.Old) {
		if _, err := x.links(u); err != nil { // it was rewritten
			return err
		}
	}
	err := errors.Join(x.indexPlace(u), x.indexTask(u), x.indexRun(u))
	if refs.IsDamage(err) {
		x.Graph.Gaps.Set(graph.DamagedChain, u.Ref, true)
		return nil
	}
	return err
}

// planEpisodes queues the new records of the chain of episodes. If it meets damage, it fails an
// index that has some of them, and gives the one that is then built all that can be salvaged.
func (x *Index) planEpisodes(u refs.Update) error {
	links, err := x.links(u)
	if err != nil && u.Old.IsZero() {
		x.Graph.Gaps.Set(graph.DamagedChain, u.Ref, true)
		links, err = refs.Salvage(x.Objects, x.Graph.Entry, u.Ref, u.New)
	}
	if err != nil {
		return err
	}
	for records := range slices.Chunk(links, recordsPerJob) {
		x.enqueue(len(records), work{Records: records})
	}
	return nil
}

// withoutPurged drops the moves whose commits a purge has erased, and joins up the rest.
func (x *Index) withoutPurged(moves []move) (kept []move) {
	tip := x.Graph.Trunk
	for _, m := range moves {
		if _, _, err := x.Objects.Stat(m.New); !object.IsMissing(err) {
			m.Old, tip = tip, m.New
			kept = append(kept, m)
		}
	}
	return kept
}
