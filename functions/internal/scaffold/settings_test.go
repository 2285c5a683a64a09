package scaffold

import (
	"io"
	"strings"
	"testing"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/screen/guess"
)

func TestTheDeclarationOfAnyUnknownFieldLoadsIt(t *testing.T) {
	const columns = "{name: id, type: INT64}, {name: r, type: RECORD, fields: [{name: x, type: INT64}]}, {name: y, type: INT64, from: $.m.y}"
	screen := func(columns, content string) (source *config.Source, rows string, unknown []string) {
		cfg, err := config.Parse("freshet.yaml", []byte("sources: {s: {prefix: raw/, layout: flat, columns: ["+columns+"]}}"), config.Options{Sandbox: true})
		if err != nil {
			t.Fatal(err)
		}
		var written strings.Builder
		summary, err := guess.Sample{Name: "raw/a", Size: int64(len(content)), Content: strings.NewReader(content)}.Screen(cfg.Sources["s"], &written, io.Discard)
		if err != nil {
			t.Fatal(err)
		}
		return cfg.Sources["s"], written.String(), summary.Unknown
	}
	for _, field := range []string{
		`"plain":"v"`, `"金額":"v"`, `"a.b":"v"`, `"@t (UTC)":"v"`, `"_source_line":"v"`, `"$.x":"v"`, `"${HOME}":"v"`, `"null":"v"`, `"":"v"`, `"1":"v"`, `"y":"v"`,
		`"id!":"v"`, `"a\"b\\":"v"`, `"r":{"a b":"v"}`, `"m":{"z":"v"}`,
	} {
		content := `{"id":1,` + field + "}"
		source, _, unknown := screen(columns, content)
		if _, rows, unknown := screen(columns+", "+Declaration(source.ColumnFor(unknown[0])), content); len(unknown) > 0 || !strings.Contains(rows, `:"v"`) {
			t.Errorf("%s: rows %q, unknown fields %q", field, rows, unknown)
		}
	}
}
