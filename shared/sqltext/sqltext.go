// Package sqltext fills in the SQL templates that other packages embed, and reads users' SQL as tokens.
package sqltext

import (
	"io/fs"
	"strconv"
	"strings"
	"sync"
	"text/template"
	"time"
)

// Templates are the files sql/*.sql of one package.
type Templates struct{ parsed func() *template.Template }

// Parse returns the templates, which are read on first use to keep a function's start quick.
func Parse(files fs.FS) Templates {
	return Templates{sync.OnceValue(func() *template.Template {
		return template.Must(template.New("").Funcs(template.FuncMap{
			"list": list,
			// GoogleSQL reads every escape that Go writes.
			"text":      strconv.Quote,
			"timestamp": func(t time.Time) string { return t.UTC().Format("TIMESTAMP '2006-01-02 15:04:05.999999+00'") },
		}).ParseFS(files, "sql/*.sql"))
	})}
}

// Render fills in a template. The data must hold only quoted names, typed literals and the user's own SQL.
func Render[Data any](templates Templates, file string, data Data) string {
	var text strings.Builder
	if err := templates.parsed().ExecuteTemplate(&text, file, data); err != nil {
		panic(err) // The templates are embedded and their data is typed, so this is a bug.
	}
	return strings.TrimSpace(text.String())
}

func list(columns []Column) string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.String()
	}
	return strings.Join(names, ", ")
}
