package api

import "github.com/bailey-forge/bailey/forge/internal/access"

// The operations on groups.
var (
	GroupCreateOp = Op[OfGroup, Group]{Name: "group create", Needs: access.Administer,
		Summary: "Add a group, which can be granted roles and own code",
		Details: "`repo grant REPO group:NAME ROLE` gives the role to its members."}
	GroupAddOp = Op[GroupMember, Group]{Name: "group add", Needs: access.Administer,
		Summary: "Make someone a member of a group"}
	GroupRemoveOp = Op[GroupMember, Group]{Name: "group remove", Needs: access.Administer,
		Summary: "Take someone out of a group, at once"}
	GroupListOp = Op[Page, []Group]{Name: "group list", Needs: access.ActAsHuman,
		Summary: "List the groups and their members"}
	GroupDeleteOp = Op[OfGroup, Group]{Name: "group delete", Needs: access.Administer,
		Summary: "Delete a group, and the roles that were granted to it"}
)

// Group is a named set of actors.
type Group struct {
	Name    string   `json:"name"`
	Members []string `json:"members"`
}

// OfGroup is the input of an operation that takes only a group.
type OfGroup struct {
	Name string `json:"name" arg:"NAME" help:"the group's name"`
}

// GroupMember is the input of `group add` and `group remove`.
type GroupMember struct {
	OfGroup
	User string `json:"user" arg:"USER" help:"a human, or an agent, which never has more than its owner"`
}
