package guess

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/phrase"
	"github.com/freshet-data/freshet/shared/schema"
)

// This file makes columns of the fields.

// sexName is that of a column in which f is not false.
var sexName = regexp.MustCompile(`(^|_)(sex|gender|sexe|sexo|sesso)$`)

// typeColumns leaves them under their names in the files. A database's columns are typed by their values alone.
func (p *Proposal) typeColumns(seen *survey, goesByNames bool) {
	var leaves []leaf
	columns := columnsOf(seen.row, 0, &leaves)
	mark := p.settleDecimals(leaves)
	p.settleDates(leaves)
	for _, l := range leaves {
		kind, count := l.bestType(mark, p.Reading.DateFormat)
		isNumber := count == l.underPoint.count || count == l.underComma.count
		if l.column.Type = kind; !l.isMostly(count) || isNumber && goesByNames && !l.mayHoldNumbers() || kind == schema.Bool && sexName.MatchString(Words(l.name)) {
			l.column.Type = schema.String
		} else if others := l.values() - count; others > 0 {
			p.Notes = append(p.Notes, fmt.Sprintf("%s is %s but for %s, whose rows are rejected; declare it STRING if those are right", l.name, kind, phrase.Counted(others, "value")))
		}
	}
	p.settleNulls(leaves, seen.dialect.hasBlankCells || seen.dialect.nulls > 0 || p.Reading.Escape != "")
	p.Columns = slices.Concat(seen.ownColumns, columns)
}

// bestType returns the type that takes the most values, and their number.
func (t *tally) bestType(mark config.DecimalMark, dates config.DateFormat) (best schema.Type, most int) {
	numeric := t.underPoint
	switch mark {
	case ",":
		numeric = t.underComma
	case "":
		numeric.count -= numeric.doubtful
	}
	ordered, local := t.dates[dates], schema.Date
	if t.of[localTime] > 0 || ordered > 0 && t.hasClock {
		local = schema.DateTime
	}
	counts := map[schema.Type]int{schema.Bool: t.of[boolean], numeric.exactType(): numeric.count, schema.Time: t.of[timeOfDay], schema.Timestamp: t.of[instant], local: t.of[isoDate] + t.of[localTime]}
	if t.hasZone {
		counts[schema.Timestamp] += ordered
	} else {
		counts[local] += ordered
	}
	best = slices.MaxFunc(slices.Sorted(maps.Keys(counts)), func(a, b schema.Type) int { return counts[a] - counts[b] })
	return best, counts[best]
}

// columnsOf gives each member its shape, and adds to the leaves those whose type is still to be found.
func columnsOf(object *field, depth int, leaves *[]leaf) schema.Schema {
	columns := make(schema.Schema, len(object.members))
	for i, member := range object.members {
		column, value := &columns[i], member
		column.Name, column.OftenAbsent = member.name, member.isOftenAbsent(object)
		if member.items != nil && member.objects+member.values() == 0 {
			column.Mode, value = schema.Repeated, member.items
		}
		switch {
		case column.Mode != schema.Repeated && unwrap(column, member):
		case value.items == nil && value.objects == 0:
			*leaves = append(*leaves, leaf{value, column})
		case value.items != nil:
			column.Type, column.Mode = schema.JSON, schema.Nullable
		case value.values() > 0 || len(value.members) == 0 || value.isMap() || depth >= schema.MaxDepth-1:
			column.Type = schema.JSON
		default:
			column.Type, column.Fields = schema.Record, columnsOf(value, depth+1, leaves)
		}
	}
	return columns
}

// mongoTypes are the wrappers of MongoDB's Extended JSON.
var mongoTypes = map[string]schema.Type{
	"$oid": schema.String, "$uuid": schema.String, "$date": schema.Timestamp,
	"$numberInt": schema.Int64, "$numberLong": schema.Int64, "$numberDouble": schema.Float64, "$numberDecimal": schema.BigNumeric,
}

// unwrap has the column read the value inside such a wrapper, if the field's objects are nothing else.
func unwrap(column *schema.Field, f *field) bool {
	if len(f.members) == 0 || f.items != nil || slices.ContainsFunc(f.members, func(wrapper *field) bool { return mongoTypes[wrapper.name] == "" }) {
		return false
	}
	own := "$" + schema.StepTo(f.name)
	for _, wrapper := range f.members {
		if column.Type == "" || column.Type == schema.Int64 {
			column.Type = mongoTypes[wrapper.name]
		}
		if wrapper.objects > 0 {
			column.From = append(column.From, own+schema.StepTo(wrapper.name)+schema.StepTo("$numberLong"))
		}
		if column.From = append(column.From, own+schema.StepTo(wrapper.name)); wrapper.name == "$date" && wrapper.objects+wrapper.of[number] > 0 {
			column.Unit = schema.Milliseconds
		}
	}
	if f.values() > 0 {
		column.From = append(column.From, schema.PathTo(f.name))
	}
	if column.Type == schema.Int64 && f.underPoint.exactType() != schema.Int64 {
		column.Type = schema.Float64
	}
	return true
}

// nameColumns gives each field a name that needs no quoting in most tools, and From where that is another.
func nameColumns(fields schema.Schema, reservesDay bool) schema.Schema {
	named, inUse := slices.Clone(fields), map[string]bool{schema.DayColumn: reservesDay}
	keeps := func(f schema.Field) bool { return schema.NameFor(f.Name) == f.Name && !inUse[strings.ToLower(f.Name)] }
	var renamed []int
	for i, f := range fields {
		named[i].Fields = nameColumns(f.Fields, false)
		if keeps(f) {
			inUse[strings.ToLower(f.Name)] = true
		} else {
			renamed = append(renamed, i)
		}
	}
	for _, i := range renamed {
		f := &named[i]
		stem := schema.NameFor(f.Name)
		if reservesDay && strings.EqualFold(stem, schema.DayColumn) {
			stem = "record_" + stem
		}
		if len(f.From) == 0 {
			f.From = []string{schema.PathTo(f.Name)}
		}
		f.Name = stem
		for n := 2; inUse[strings.ToLower(f.Name)]; n++ {
			f.Name = fmt.Sprintf("%s_%d", stem, n)
		}
		inUse[strings.ToLower(f.Name)] = true
	}
	return named
}
