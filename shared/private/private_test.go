package private_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/freshet-data/freshet/shared/private"
)

func TestOnlyRevealGivesTheValue(t *testing.T) {
	cause := fmt.Errorf("card: %w", private.Sprintf("%s is not a number", private.Withhold("4111", "the value")))
	text := private.Sprintf("line %d: %v", 7, cause)
	if got, want := text.String(), "line 7: card: the value is not a number"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got, want := private.Reveal(fmt.Errorf("a.csv: %w", text)), "a.csv: line 7: card: 4111 is not a number"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}

	holder := struct{ Shown, hidden private.Text }{text, text}
	var out strings.Builder
	for _, verb := range []string{"%s", "%q", "%v", "%+v", "%#v"} {
		fmt.Fprintf(&out, verb+verb, text, holder)
	}
	slog.New(slog.NewJSONHandler(&out, nil)).Info("", "text", text, "holder", holder)
	if err := json.NewEncoder(&out).Encode(holder); err != nil || strings.Contains(out.String(), "4111 ") {
		t.Errorf("error %v, and output %s", err, &out)
	}
}
