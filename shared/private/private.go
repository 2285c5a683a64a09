// Package private keeps the values of rows out of messages.
//
// A Text has two forms. Printing, logging or encoding it gives the one without values, so it is
// safe to store and to send. Only Reveal gives the other, and a test lists who may call that.
package private

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Text is a message that may quote a row. It can be returned as an error.
type Text struct {
	public string
	// whole is nil if nothing is withheld. As a pointer, it does not show when a struct around it is printed.
	whole *string
}

// Plain returns a text that quotes no row.
func Plain(text string) Text { return Text{public: text} }

// Withhold returns a text that reads as standIn until it is revealed.
func Withhold(text, standIn string) Text { return Text{standIn, &text} }

// Sprintf formats a text. The arguments that are a Text, or an error that wraps one, keep both their forms.
func Sprintf(format string, args ...any) Text {
	revealed := slices.Clone(args)
	for i, arg := range args {
		if err, isError := arg.(error); isError {
			revealed[i] = Reveal(err)
		}
	}
	text := Plain(fmt.Sprintf(format, args...))
	if whole := fmt.Sprintf(format, revealed...); whole != text.public {
		text.whole = &whole
	}
	return text
}

// Reveal returns the error's message, with the values of the first Text in its chain.
func Reveal(err error) string {
	if text, found := errors.AsType[Text](err); found && text.whole != nil {
		return strings.Replace(err.Error(), text.public, *text.whole, 1)
	}
	return err.Error()
}

// Strings returns the texts without their values.
func Strings(texts []Text) []string {
	var public []string
	for _, text := range texts {
		public = append(public, text.public)
	}
	return public
}

func (t Text) String() string { return t.public }

func (t Text) Error() string { return t.public }

// Equal compares both forms.
func (t Text) Equal(other Text) bool { return t.public == other.public && Reveal(t) == Reveal(other) }

// MarshalText writes the form without values.
func (t Text) MarshalText() ([]byte, error) { return []byte(t.public), nil }

// UnmarshalText reads what MarshalText wrote.
func (t *Text) UnmarshalText(text []byte) error {
	*t = Plain(string(text))
	return nil
}
