package row

import (
	"strings"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/excerpt"
	"github.com/freshet-data/freshet/shared/screen/internal/infer"
	"github.com/freshet-data/freshet/shared/screen/internal/jsonscan"
	"github.com/freshet-data/freshet/shared/screen/reject"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// This file applies unknown_fields and ignore_fields.

// undeclaredFields gathers those of a file.
type undeclaredFields struct {
	// names has the first that were met.
	names map[string]struct{}
	// types is nil unless they are to be added.
	types *infer.Type
}

func newUndeclared(source *config.Source) undeclaredFields {
	u := undeclaredFields{names: map[string]struct{}{}}
	if source.UnknownFields == config.Add {
		u.types = infer.NewRow()
	}
	return u
}

// Undeclared is a field that has no column. A format whose fields are the same in every record makes each one once.
type Undeclared struct {
	parent         []string
	name, location string
	isIgnored      bool
	// wasMet says that the summary has had its name.
	wasMet bool
	typed  *infer.Type
}

// Undeclared returns a top-level one.
func (r *Row) Undeclared(name string) *Undeclared { return new(r.undeclaredAt(nil, name)) }

func (r *Row) undeclaredAt(parent []string, name string) Undeclared {
	location := locate(parent, excerpt.Shorten(name, maxNameBytes))
	return Undeclared{parent: parent, name: name, location: location, isIgnored: len(r.Source.IgnoreFields) > 0 && r.Source.Ignores(location)}
}

const maxNameBytes = 300

// Meet notes that the record has the field. It returns where to gather the field's type, if anywhere.
func (r *Row) Meet(u *Undeclared) *infer.Type {
	if len(u.parent) == 0 {
		r.unknown++
	}
	switch {
	case u.isIgnored:
		return nil
	case r.Source.UnknownFields == config.Reject:
		r.breakRule(reject.Fault{Location: u.location, Message: private.Plain(reject.NoSuchField),
			DebugInfo: "declare it in columns, list it in ignore_fields, or set unknown_fields to ignore or add"}, r.excuseAt(u.location))
		return nil
	case !u.wasMet:
		r.name(u)
		u.wasMet, u.typed = true, r.undeclared.types
		for _, outer := range u.parent {
			u.typed = u.typed.Member(outer).SeeRecord()
		}
		u.typed = u.typed.Member(u.name)
	}
	if r.hasUndeclared = true; r.undeclared.types != nil && len(u.parent) == 0 && r.Source.InParts() && schema.CheckName(u.name) == nil {
		r.statedOthers = append(r.statedOthers, u.name)
	}
	return u.typed
}

// name adds the field to those that the summary lists.
func (r *Row) name(u *Undeclared) {
	names := r.undeclared.names
	if _, isNamed := names[u.location]; isNamed || len(names) >= report.KeptNames {
		return
	}
	reported := locate(u.parent, withoutValue(excerpt.Shorten(u.name, maxNameBytes)))
	if _, isNamed := names[reported]; !isNamed {
		names[reported], r.hasNews = struct{}{}, true
	}
}

// valueDigits is how many digits make a name look like an id, a date or a phone number.
const valueDigits = 6

// withoutValue cuts a field's name short where it looks like data, as in an object that is keyed by email address.
// The name goes to logs and alerts. What is left is a pattern that ignore_fields takes.
func withoutValue(name string) string {
	digits := 0
	for _, c := range []byte(name) {
		if jsonscan.IsDigit(c) {
			digits++
		}
	}
	switch {
	case strings.IndexByte(name, '@') > 0:
		return "*"
	case digits >= valueDigits:
		return name[:strings.IndexAny(name, "0123456789")] + "*"
	}
	return name
}
