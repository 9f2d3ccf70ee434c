package web

import (
	"mime"
	"net/http"
	"path"
	"strconv"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/session"
)

// rawPolicy gives a file no origin and no scripts, even if a browser did take it for a page.
const rawPolicy = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'; sandbox"

func servePath(v *visit) error {
	at, err := findLocation(v)
	if err != nil {
		return err
	}
	return download(v, api.CodeRawOp, api.CodeRaw{CodeAt: at.input()}, rawFile{name: path.Base(at.Path), object: at.Object, size: at.Size})
}

func serveBlob(v *visit) error {
	return download(v, api.CodeRawOp, api.CodeRaw{CodeAt: api.CodeAt{InRepo: v.inRepo()}, Blob: v.param("id")}, rawFile{name: path.Base(v.param("*")), object: v.param("id")})
}

func serveHeldBlob(v *visit) error {
	return download(v, api.PushRawOp, api.PushRaw{InPush: inPush(v), Blob: v.param("object")}, rawFile{name: path.Base(v.param("*"))})
}

// download breaks the connection if a file fails midway, so that a browser cannot take a part for the whole.
func download[In any](v *visit, op api.Op[In, api.Raw], in In, file rawFile) error {
	if file.visit = v; file.object != "" && v.request.Header.Get("If-None-Match") == file.tag() {
		return v.echo.NoContent(http.StatusNotModified)
	}
	err := session.Stream(v.ctx(), v.session, op, in, file)
	if err != nil && v.response.Committed {
		panic(http.ErrAbortHandler)
	} else if err == nil {
		_, err = file.Write(nil)
	}
	return err
}

// rawFile sends its headers with its first bytes, so that a refusal can still be a page.
type rawFile struct {
	visit        *visit
	name, object string
	size         int64 // 0 if it is not known
	report       bool  // HTML is shown as a page, which rawPolicy keeps apart from the forge
}

// forImage reports whether an <img> asks for the file.
func (f rawFile) forImage() bool {
	return strings.HasPrefix(f.visit.request.Header.Get("Accept"), "image/")
}

// tag differs between the two types that a file can have.
func (f rawFile) tag() string {
	return strconv.Quote(f.object + "-" + strconv.FormatBool(f.forImage()))
}

func (f rawFile) Write(p []byte) (int, error) {
	w := f.visit.response
	if !w.Committed {
		kind, disposition := f.typeOf(p)
		h := w.Header()
		h.Set("Content-Type", kind)
		h.Set("Content-Disposition", mime.FormatMediaType(disposition, map[string]string{"filename": f.name}))
		h.Set("Content-Security-Policy", rawPolicy)
		if f.object != "" {
			h.Set("ETag", f.tag())
		}
		h.Add("Vary", "Accept")
		if f.size > 0 {
			h.Set("Content-Length", strconv.FormatInt(f.size, 10))
		}
	}
	return w.Write(p)
}

// typeOf is plain text, a picture or a download. SVG can hold scripts, so it is a picture only for an <img>.
func (f rawFile) typeOf(start []byte) (kind, disposition string) {
	switch sniffed := http.DetectContentType(start); {
	case strings.HasPrefix(sniffed, "image/"):
		return sniffed, "inline"
	case !strings.HasPrefix(sniffed, "text/"):
		return "application/octet-stream", "attachment"
	case strings.EqualFold(path.Ext(f.name), ".svg") && f.forImage():
		return "image/svg+xml", "attachment"
	case f.report && strings.EqualFold(path.Ext(f.name), ".html"):
		return "text/html; charset=utf-8", "inline"
	}
	return "text/plain; charset=utf-8", "inline"
}
