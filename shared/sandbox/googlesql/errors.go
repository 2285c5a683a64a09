package googlesql

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/duckdb/duckdb-go/v2"
)

const unsupportedPrefix = "not supported in the sandbox: "

// abort carries an error up the tree walk to catch. Every accessor of the analyzer returns an
// error, so checking each in place would bury the rendering.
type abort struct{ err error }

// catch, deferred, turns an abort into the function's error.
func catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case abort:
		*err = r.err
	default:
		*err = fmt.Errorf("the sandbox's SQL compiler failed: %v", r)
	}
}

func attempt[T any](f func() T) (result T, err error) {
	defer catch(&err)
	return f(), nil
}

func check(err error) {
	if err != nil {
		panic(abort{err})
	}
}

func get[T any](v T, err error) T {
	check(err)
	return v
}

func invalid(format string, args ...any) abort {
	return abort{&Error{Reason: Invalid, Message: fmt.Sprintf(format, args...)}}
}

func unsupported(format string, args ...any) abort {
	return abort{&Error{Reason: Unsupported, Message: unsupportedPrefix + fmt.Sprintf(format, args...)}}
}

func hasReason(err error, reason Reason) bool {
	var e *Error
	return errors.As(err, &e) && e.Reason == reason
}

var errorPosition = regexp.MustCompile(` \[at (\d+):(\d+)\]$`)

// positioned reads the analyzer's one-line error, and places it in the script that holds src.
func positioned(err error, src Source) *Error {
	e := &Error{Message: err.Error()}
	m := errorPosition.FindStringSubmatch(e.Message)
	if m == nil {
		return e
	}
	e.Message = strings.TrimSuffix(e.Message, m[0])
	e.Line, _ = strconv.Atoi(m[1])
	e.Column, _ = strconv.Atoi(m[2])
	if e.Line == 1 && src.Column != 0 {
		e.Column += src.Column - 1
	}
	e.Line += max(src.Line, 1) - 1
	return e
}

// RuntimeError turns DuckDB's report of a fault in a query's values (a bad cast, an overflow,
// ERROR()) into an *Error. Any other error, or nil, is returned unchanged.
func RuntimeError(err error) error {
	var duck *duckdb.Error
	if !errors.As(err, &duck) {
		return err
	}
	_, message, _ := strings.Cut(duck.Msg, " Error: ")
	message, _, _ = strings.Cut(message, "\n\nLINE ")
	message = strings.TrimPrefix(message, "database/sql/driver: API error: ")
	switch duck.Type {
	case duckdb.ErrorTypeNotImplemented:
		return &Error{Reason: Unsupported, Message: unsupportedPrefix + message}
	case duckdb.ErrorTypeInvalidInput, duckdb.ErrorTypeOutOfRange, duckdb.ErrorTypeConversion:
	default:
		return err
	}
	switch {
	case strings.HasPrefix(message, unsupportedPrefix):
		return &Error{Reason: Unsupported, Message: message}
	case strings.HasPrefix(message, "More than one row returned by a subquery"):
		message = "Scalar subquery produced more than one element"
	case duck.Type == duckdb.ErrorTypeInvalidInput:
	case strings.Contains(message, "DECIMAL"):
		message = "numeric overflow: " + message
	case strings.HasPrefix(message, "Overflow"), strings.Contains(message, "INT128"):
		message = "int64 overflow: " + message
	}
	return &Error{Reason: Invalid, Message: message}
}
