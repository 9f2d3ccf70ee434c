package web

import (
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
)

// timelineShown bounds the timeline on a page, which keeps its latest part.
const timelineShown = 100

// editPlace serves several small forms, each of which has only some of the fields.
func editPlace(v *visit) error {
	in := api.PlaceEdit{InPlace: postedPlace(v), Title: v.word("title"), Description: v.form("description"), Target: v.word("target"),
		Draft: v.form("state") == "draft", Ready: v.form("state") == "ready", Owner: v.word("owner"),
		Reviewers: strings.Fields(strings.ReplaceAll(v.form("reviewer"), ",", " ")), RemoveReviewers: v.request.PostForm["remove_reviewer"]}
	in.NoDescription = v.request.PostForm.Has("description") && in.Description == ""
	_, err := call(v, api.PlaceEditOp, in)
	if err == nil {
		v.passOnWarning("The Place is changed")
	}
	return backTo(v, "", "", err)
}

func submitReview(v *visit) error {
	_, err := call(v, api.PlaceSubmitOp, api.InReview{InPlace: postedPlace(v)})
	return backTo(v, "conversation-title", "You sent your review.", err)
}

func withdrawComment(v *visit) error {
	_, err := call(v, api.PlaceWithdrawOp, api.PlaceWithdraw{InPlace: postedPlace(v), Comment: v.form("comment")})
	return backTo(v, "conversation-title", "", err)
}

func (p *placePage) loadPending(v *visit) {
	if v.frame(view{}).Writes() {
		p.Pending, _ = optional(v, episodesTimeout, api.PlacePendingOp, api.InReview{InPlace: p.input()})
	}
}

// Awaits reports whether a requested reviewer has yet to answer.
func (p *placePage) Awaits(name string) bool { return slices.Contains(p.AwaitedReviewers, name) }

// RecentMoments are the latest of the timeline, newest first. What the conversation shows is left out.
func (p *placePage) RecentMoments() (moments []api.Moment) {
	for i := len(p.Timeline) - 1; i >= 0 && len(moments) < timelineShown; i-- {
		if kind := p.Timeline[i].Kind; kind != "comment" && kind != "resolve" {
			moments = append(moments, p.Timeline[i])
		}
	}
	return moments
}

// MoreMoments reports whether a list of moments may be cut.
func (*placePage) MoreMoments(shown []api.Moment) bool { return len(shown) == timelineShown }
