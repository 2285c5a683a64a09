package bigquery

import (
	"cmp"
	"slices"
	"strings"

	bq "google.golang.org/api/bigquery/v2"

	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/columns"
	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/fault"
	"github.com/freshet-data/freshet/shared/sandbox/googlesql"
)

// alteration is a table's metadata part of the way through an ALTER.
type alteration struct {
	id   tableID
	meta bq.Table
	// renamed maps a column's name to the name it had, or to "" if it is new.
	renamed map[string]string
}

func (tx *session) alterTable(old *table, actions []googlesql.Action) error {
	a := alteration{id: old.id(), meta: *old.Meta, renamed: map[string]string{}}
	a.meta.Schema = &bq.TableSchema{Fields: slices.Clone(old.fields())}
	for _, action := range actions {
		var err error
		switch {
		case action.Kind == googlesql.SetOptions && old.Meta.Type == typeExternal:
			err = fault.Unsupported("ALTER TABLE SET OPTIONS on an external table")
		case action.Kind == googlesql.SetOptions:
			err = setTableOptions(&a.meta, action.Options)
		case old.Meta.Type == typeExternal:
			err = fault.Invalid.Errorf("ALTER TABLE %s is not supported for external table %s", action.Kind, a.id)
		case action.Kind == googlesql.RenameTo && len(actions) == 1:
			return tx.renameTable(old, action.NewName)
		case action.Kind == googlesql.AddColumn:
			err = a.addColumn(action)
		default:
			err = a.alterColumn(action)
		}
		if err != nil {
			return err
		}
	}
	_, err := tx.updateTable(old, a.meta, a.renamed)
	return err
}

func (a *alteration) addColumn(action googlesql.Action) error {
	switch exists := columns.Find(a.meta.Schema.Fields, action.Column) != nil; {
	case exists && action.IfNotExists:
	case exists:
		return fault.InvalidQuery.Errorf("Column already exists: %s", action.Column)
	case action.Field.Mode == columns.Required:
		return fault.Invalid.Errorf("Cannot add required fields to an existing schema. (field: %s)", action.Column)
	default:
		a.meta.Schema.Fields, a.renamed[action.Field.Name] = append(a.meta.Schema.Fields, action.Field), ""
	}
	return nil
}

func (a *alteration) alterColumn(action googlesql.Action) error {
	fields := a.meta.Schema.Fields
	at := columns.Index(fields, action.Column)
	if at < 0 && action.IfExists {
		return nil
	} else if at < 0 {
		return fault.InvalidQuery.Errorf("Column not found in table %s: %s", a.id, action.Column)
	}
	column := *fields[at]
	fields[at] = &column
	switch action.Kind {
	case googlesql.SetColumnOptions:
		return setOptions(action.Options, map[string]optionSetter{"description": textOption(&column.Description)})
	case googlesql.DropNotNull:
		if column.Mode == columns.Required {
			column.Mode = "NULLABLE"
		}
		return nil
	}
	if a.organises(column.Name) {
		return fault.Invalid.Errorf("%s is not allowed on %s, a partitioning or clustering column of table %s", action.Kind, column.Name, a.id)
	}
	switch action.Kind {
	case googlesql.DropColumn:
		a.meta.Schema.Fields = slices.Delete(fields, at, at+1)
		if len(fields) == 1 {
			return fault.Invalid.Errorf("Cannot drop %s, the last column of table %s", column.Name, a.id)
		}
	case googlesql.RenameColumn:
		original, changed := a.renamed[column.Name]
		if !changed {
			original = column.Name
		}
		column.Name, a.renamed[action.NewName] = action.NewName, original
	case googlesql.SetColumnType:
		if (column.Mode == columns.Repeated) != (action.Field.Mode == columns.Repeated) || !columns.CanWiden(&column, action.Field) {
			return fault.InvalidQuery.Errorf("ALTER TABLE ALTER COLUMN SET DATA TYPE requires that the existing column type (%s) is assignable to the new type (%s), with no smaller length or precision", column.Type, action.Field.Type)
		}
		fields[at] = retyped(column, action.Field)
	default:
		return fault.Unsupported("%s together with other steps", action.Kind)
	}
	return nil
}

// retyped keeps everything about a column but its type.
func retyped(column columns.Field, to *columns.Field) *columns.Field {
	column.Type, column.MaxLength, column.Precision, column.Scale = to.Type, to.MaxLength, to.Precision, to.Scale
	column.Fields = slices.Clone(column.Fields)
	for i, child := range column.Fields {
		column.Fields[i] = retyped(*child, to.Fields[i])
	}
	return &column
}

func (a *alteration) organises(column string) bool {
	names := slices.Clone(cmp.Or(a.meta.Clustering, &bq.Clustering{}).Fields)
	if a.meta.TimePartitioning != nil {
		names = append(names, a.meta.TimePartitioning.Field)
	}
	return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, column) })
}

func (tx *session) renameTable(old *table, name string) error {
	id, t := old.id().table(name), old.clone()
	if tx.next.tables[id] != nil {
		return alreadyExists(id)
	}
	if err := cmp.Or(define(id, t.Meta), tx.spendTableUpdate(old)); err != nil {
		return err
	}
	// Google documents that a renamed table counts as created by the rename.
	t.Meta.CreationTime = tx.next.stamp
	delete(tx.next.tables, old.id())
	tx.putTable(t)
	return nil
}
