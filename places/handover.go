package places

import (
	"context"
	"slices"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/refs"
)

// handOver gives a Place to another owner. Work that was an agent's or a peer's stays so.
func handOver(ctx context.Context, s *Store, by identity.Principal, p *Place, owner identity.Profile) error {
	if by.Run != "" {
		return fault.New(fault.Denied, "a run cannot hand over the Place that must take its result").Hint("do it from outside the run, once that has ended")
	}
	former, err := s.Directory.Find(ctx, refs.Actor{Name: p.Owner})
	if err != nil {
		return err
	}
	p.Credit(owner.Name)
	p.FromPeer, p.ByAgent = p.Remote(), p.ByAgent || (former.Agent && p.Head != p.Base)
	// A promotion applies only the rules for the owner of that time, so those for the former one are applied here for the last time.
	for _, as := range []identity.Profile{former, owner} {
		if err := judgeAs(ctx, s, *p, as.Pusher); err != nil {
			return err
		}
	}
	p.LeaveQueue(by.Name + " handed it over to " + owner.Name)
	p.Owner, p.Questions = owner.Name, slices.Clone(p.Questions)
	p.Reviewers, p.Awaited = without(p.Reviewers, owner.Name), without(p.Awaited, owner.Name)
	for i, q := range p.Questions {
		if q.For == former.Name && q.By != owner.Name {
			p.Questions[i].For = owner.Name
		}
	}
	return nil
}

// judgeAs has the Jailer judge a Place's whole change as if one actor pushed it now, with the keys of all who did.
func judgeAs(ctx context.Context, s *Store, p Place, pusher jailer.Pusher) error {
	pusher.Agent = pusher.Agent || p.ByAgent
	for _, name := range p.Authors {
		author, err := s.Directory.Find(ctx, refs.Actor{Name: name})
		if err != nil {
			return err
		}
		pusher.Keys = slices.Concat(pusher.Keys, author.Keys)
	}
	objects := s.Repo.NewQuarantine()
	defer objects.Close()
	at := s.Repo.Snapshot()
	update := jailer.Update{Update: refs.Update{Ref: refs.Heads + p.Name, New: p.Head}, Waivers: p.Waivers, Target: p.BranchTip(at)}
	if p.Stacked() {
		update.Target = p.Base
	}
	judged, err := s.Jailer.Judge(ctx, jailer.Push{At: at, Objects: objects, Pusher: pusher, Updates: []jailer.Update{update}})
	if err != nil {
		return err
	}
	if judged.Verdict != jailer.Promoted {
		return jailer.Refusal("the Jailer refuses the hand-over, since it would stop this change as the work of "+pusher.Name, judged.Findings).
			Hint("revise %s first, or leave it with %s", p.Name, p.Owner)
	}
	return nil
}
