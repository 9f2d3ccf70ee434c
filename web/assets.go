package web

import (
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/bailey-forge/bailey/templates"
)

func serveAsset(c echo.Context) error {
	asset, ok := templates.FindAsset(c.Param("version"), c.Param("name"))
	if !ok {
		return echo.ErrNotFound
	}
	header, body := c.Response().Header(), asset.Plain
	header.Set("Cache-Control", "public, max-age=31536000, immutable")
	header.Set("Vary", "Accept-Encoding")
	if strings.Contains(c.Request().Header.Get("Accept-Encoding"), "gzip") {
		header.Set("Content-Encoding", "gzip")
		body = asset.Gzipped
	}
	return c.Blob(http.StatusOK, asset.Type, body)
}
