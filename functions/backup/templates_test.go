package backup

import (
	"testing"

	"github.com/freshet-data/freshet/shared/sqltext"
	"github.com/freshet-data/freshet/shared/sqltext/sqltexttest"
)

func TestTemplates(t *testing.T) {
	view := struct{ Project, Region string }{"`p`", "`region-us`"}
	sqltexttest.Compare(t, sqlFiles, map[string]string{"storage.sql": sqltext.Render(templates, "storage.sql", view)})
}
