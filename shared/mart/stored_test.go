package mart

import (
	"reflect"
	"testing"

	"github.com/freshet-data/freshet/shared/sandbox/storetest"
)

func TestStoredFields(t *testing.T) {
	storetest.CheckFields(t, reflect.TypeFor[step](), reflect.TypeFor[outcome](), reflect.TypeFor[lease]())
}
