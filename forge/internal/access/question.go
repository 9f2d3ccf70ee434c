package access

import "github.com/bailey-forge/bailey/forge/internal/accounts"

// Permission names a relation in model.fga, as "type#relation".
type Permission string

// Permissions on the forge.
const (
	Visit      Permission = "forge#can_visit"        // anyone, signed in or not
	Identify   Permission = "forge#can_identify"     // any actor or run
	HoldTokens Permission = "forge#can_hold_tokens"  // any actor, but not its runs
	ActAsHuman Permission = "forge#can_act_as_human" // humans, but not their runs
	Administer Permission = "forge#can_administer"   // admins, but not their runs
)

// Permissions on Question.Actor. A run has none of them.
const (
	ViewActor   Permission = "actor#can_view"   // itself, its owner and admins
	ManageActor Permission = "actor#can_manage" // the humans among those
	RunAs       Permission = "actor#can_run_as" // itself and its owner
)

// Permissions on Question.Repo.
const (
	Read     Permission = "repo#can_read"
	Write    Permission = "repo#can_write"
	Approve  Permission = "repo#can_approve"  // humans who can write, but not their runs
	Maintain Permission = "repo#can_maintain" // human maintainers and admins, but not their runs
)

// Revise is the permission to change Question.Place, which is in Question.Repo.
const Revise Permission = "place#can_revise"

// Question asks whether Caller has Permission. Set the objects that the permission is on;
// the others are ignored.
type Question struct {
	Caller     Subject
	Permission Permission
	Repo       *Repo
	Place      *Place
	Actor      *Target
}

// Subject is a caller that has been authenticated and found active. The zero Subject is anonymous.
type Subject struct {
	Name       string
	Agent      bool
	Owner      string
	Admin      bool
	OwnerAdmin bool
	Run        *Run // set when a sandboxed run calls, acting for Name
}

// Run is the sandboxed run that calls.
type Run struct {
	Place string
}

// Repo is a repository as it stands to the caller.
type Repo struct {
	Public     bool
	CallerRole accounts.Role // the caller's grant
	OwnerRole  accounts.Role // the grant of the caller's owner
	RunsHere   bool          // the calling run belongs to this repository

	CallerGroupRole accounts.Role // the highest grant among the caller's groups
	OwnerGroupRole  accounts.Role // and among those of the caller's owner
}

// Place is a Place and the actor that owns it.
type Place struct {
	Name, Owner string
}

// Target is an actor being looked at or managed.
type Target struct {
	Name, Owner string
}
