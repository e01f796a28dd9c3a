package web

import (
	"embed"
	"io/fs"
	"net/http"
)

// contentPolicy lets a page load only the console's own files, and turn no text into markup or code.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

//go:embed console
var embedded embed.FS

func console() http.Handler {
	files, _ := fs.Sub(embedded, "console") // It fails only for a malformed name.
	return http.FileServerFS(files)
}
