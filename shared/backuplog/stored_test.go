package backuplog

import (
	"reflect"
	"testing"

	"github.com/freshet-data/freshet/shared/sandbox/storetest"
)

func TestStoredFields(t *testing.T) {
	storetest.CheckFields(t, reflect.TypeFor[Record](), reflect.TypeFor[Audit]())
}
