package web

import "github.com/bailey-forge/bailey/forge/api"

func groupRoutes(top, _ routes) {
	top.get("/settings/groups", signedInOnly(listGroups))
	top.post("/settings/groups", createGroup)
	top.post("/settings/groups/add", changeMember(api.GroupAddOp))
	top.post("/settings/groups/remove", changeMember(api.GroupRemoveOp))
	top.post("/settings/groups/delete", deleteGroup)
}

func listGroups(v *visit) error {
	groups, err := list(v, api.GroupListOp, v.page())
	if err != nil {
		return err
	}
	return v.render(view{page: "groups", title: "Settings: groups", tab: "account", data: groups})
}

func postedGroup(v *visit) api.OfGroup { return api.OfGroup{Name: v.word("name")} }

func createGroup(v *visit) error {
	return act(v, api.GroupCreateOp, postedGroup(v), "Added the group.")
}

func deleteGroup(v *visit) error {
	return act(v, api.GroupDeleteOp, postedGroup(v), "Deleted the group.")
}

func changeMember(op api.Op[api.GroupMember, api.Group]) handler {
	return func(v *visit) error {
		return act(v, op, api.GroupMember{OfGroup: postedGroup(v), User: v.word("user")}, "")
	}
}
