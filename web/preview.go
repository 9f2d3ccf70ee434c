package web

import (
	"net/http"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
)

func previewRoutes(_, repo routes) {
	repo.get("/preview/:place", signedInOnly(openPreview))
	repo.post("/place/preview", askForPreview)
}

// Preview is how a Place's app is doing. A page can do without that.
func (f *frame) Preview(place string) api.Preview {
	v := f.visit
	preview, ok := optional(v, panelTimeout, api.PreviewShowOp, api.InPlace{InRepo: v.inRepo(), Place: place})
	if !ok {
		preview.State = api.PreviewNone
	}
	return preview
}

// openPreview signs the browser in to a preview, and sends it there. It is a link, since no form may lead to another host.
// So it never counts as asking for a peer's Place, and another site that sends a browser here gets only the Place's page.
func openPreview(v *visit) error {
	in := api.InPlace{InRepo: v.inRepo(), Place: v.param("place")}
	preview, err := call(v, api.PreviewShowOp, in)
	if err != nil {
		return err
	}
	if preview.State == api.PreviewUnasked || v.sentByAnotherSite() {
		return v.done(repoURL(v.repo.Name, "places", in.Place), "")
	}
	link, err := call(v, api.PlacePreviewOp, api.PlacePreview{InPlace: in, Head: preview.Head})
	if err != nil {
		return err
	}
	v.response.Header().Set("Cache-Control", "no-store")
	return v.echo.Redirect(http.StatusSeeOther, link.URL)
}

// sentByAnotherSite goes by the referrer only over plain HTTP, where a browser says no more than that.
func (v *visit) sentByAnotherSite() bool {
	if site := v.request.Header.Get("Sec-Fetch-Site"); site != "" {
		return site != "same-origin" && site != "none"
	}
	referrer := v.request.Referer()
	return referrer != "" && !strings.HasPrefix(referrer, v.site.forge.HTTPURL+"/")
}

func askForPreview(v *visit) error {
	return act(v, api.PlacePreviewOp, api.PlacePreview{InPlace: postedPlace(v), Head: v.form("head")}, "This revision now has a preview.")
}
