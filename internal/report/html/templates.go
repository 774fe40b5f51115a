package html

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"net/url"
	"path/filepath"
	"strings"
	"sync"

	"github.com/twomachine/twomachine/internal/report/events"
	"github.com/twomachine/twomachine/internal/text/display"
)

var (
	//go:embed assets/*.html
	markup embed.FS
	//go:embed assets/page.css
	style string
	//go:embed assets/page.js
	script string
)

// templates must print every string of a report through text, lines or clip.
// The templates' own escaping stops markup, but not control characters or bad UTF-8.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"text":   display.Visible,
		"lines":  func(text string) string { return strings.TrimRight(display.Visible(text), "\n") },
		"clip":   clip,
		"count":  display.Count,
		"kind":   kind,
		"sign":   sign,
		"href":   href,
		"policy": policy,
		"style":  func() template.CSS { return template.CSS(style) },
		"script": func() template.JS { return template.JS(script) },
	}).ParseFS(markup, "assets/*.html"))
})

// policy lets the page load nothing, and run no script but its own. Styles are
// not pinned, since the timeline places its marks with attributes.
func policy() string {
	// A browser hashes what it parsed, and a checkout on Windows may have CRLF.
	sum := sha256.Sum256([]byte(strings.ReplaceAll(script, "\r\n", "\n")))
	return fmt.Sprintf("default-src 'none'; base-uri 'none'; form-action 'none'; style-src 'unsafe-inline'; script-src 'sha256-%s'",
		base64.StdEncoding.EncodeToString(sum[:]))
}

// signs tell outcomes apart without colour.
var signs = map[events.Outcome]string{
	events.Failed: "✕", events.Interrupted: "■", events.Unavailable: "!", events.NotRun: "○",
	events.Skipped: "–", events.Passed: "✓", events.Uncovered: "?",
}

func sign(o events.Outcome) string { return signs[events.Outcome(kind(o))] }

// kind is an outcome's CSS class. A report that was read from a file may hold
// any word there, which must not get to choose a class.
func kind(o events.Outcome) string {
	if signs[o] == "" {
		return string(events.NotRun)
	}
	return string(o)
}

// href is the URL of a kept file, or empty if its path leaves the report's folder.
func href(path string) string {
	if !filepath.IsLocal(filepath.FromSlash(path)) {
		return ""
	}
	parts := strings.Split(path, "/")
	for i, part := range parts {
		parts[i] = url.PathEscape(part)
	}
	return "./" + strings.Join(parts, "/") // so that a colon cannot end a scheme
}
