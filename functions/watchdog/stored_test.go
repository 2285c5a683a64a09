package watchdog

import (
	"reflect"
	"testing"

	"github.com/freshet-data/freshet/shared/sandbox/storetest"
)

func TestStoredFields(t *testing.T) {
	storetest.CheckFields(t, reflect.TypeFor[memory]())
}
