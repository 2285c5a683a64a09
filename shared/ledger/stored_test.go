package ledger

import (
	"reflect"
	"testing"

	"github.com/freshet-data/freshet/shared/sandbox/storetest"
)

func TestStoredFields(t *testing.T) {
	storetest.CheckFields(t, reflect.TypeFor[Batch](), reflect.TypeFor[Outcome](), reflect.TypeFor[segment](), reflect.TypeFor[shardSummary](), reflect.TypeFor[Screened](),
		reflect.TypeFor[KeyIndex](), reflect.TypeFor[Health](), reflect.TypeFor[Controls](), reflect.TypeFor[Note](), reflect.TypeFor[Dismissal](), reflect.TypeFor[Retractions]())
}
