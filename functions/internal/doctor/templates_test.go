package doctor

import (
	"testing"

	"github.com/freshet-data/freshet/shared/sandbox/sqltexttest"
	"github.com/freshet-data/freshet/shared/sqltext"
)

func TestTemplates(t *testing.T) {
	view := struct{ Project, Region string }{"`p`", "`region-us`"}
	sqltexttest.Compare(t, sqlFiles, map[string]string{"storage_view.sql": sqltext.Render(templates, "storage_view.sql", view)})
}
