// Package finding holds what Freshet tells a person to act on: the findings of its checks, and the
// errors that one part stores or returns and another part reports.
package finding

import (
	"slices"
	"strings"
	"time"

	"github.com/freshet-data/freshet/shared/phrase"
)

// Code is the kind of a finding or an error. Codes are stable, and each has an entry in the runbook.
type Code string

// Severity says whether a finding deserves an alert.
type Severity string

// The severities.
const (
	// Failure means that a copy cannot be relied on, or that a budget is passed.
	Failure Severity = "failure"
	// Warning is advice.
	Warning Severity = "warning"
)

// Finding is something that a person should know. Code and Subject identify it from one check to
// the next, while the figures in its message may change.
type Finding struct {
	Code     Code     `json:"code"`
	Severity Severity `json:"severity,omitempty"`
	// Kind names the rule that holds a delivery.
	Kind string `json:"kind,omitempty"`
	// Subject is the backup, dataset or table concerned, where the report does not say.
	Subject string `json:"subject,omitempty"`
	// Message says what is wrong. It may quote a service, so it is text and never markup.
	Message string    `json:"message"`
	Since   time.Time `json:"since,omitzero"`
	// Next says what to do about it.
	Next string `json:"next,omitempty"`
	// Remedy is Next with its commands kept apart, where it names any.
	Remedy Remedy `json:"remedy,omitzero"`
	// Statement is the SQL that does it, where there is one.
	Statement string `json:"statement,omitempty"`
	// SavingUSD is what following a piece of storage advice saves in a month. It is nil if that is not known.
	SavingUSD *float64 `json:"saving_usd_month,omitempty"`
}

// AnyFailure reports whether any of the findings is a failure.
func AnyFailure(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity == Failure })
}

// Error is a permanent error with its way out.
type Error struct {
	Code   Code   `json:"code"`
	Cause  string `json:"cause"`
	Remedy Remedy `json:"remedy"`
}

func (e Error) Error() string { return e.Describe(Command.String) }

// Describe writes the error with each command as format gives it.
func (e Error) Describe(format func(Command) string) string {
	if e.Remedy.Text == "" {
		return e.Cause
	}
	return e.Cause + "; " + e.Remedy.Describe(format)
}

// Remedy is advice that may name two commands. They are kept apart from its text, so that
// whoever shows it can add flags such as --cloud.
type Remedy struct {
	// Text has {next} and {other} where the commands go.
	Text string `json:"text"`
	// Next is safe to run as it stands. Other takes a decision or an earlier step.
	Next  Command `json:"next,omitempty"`
	Other Command `json:"other,omitempty"`
}

func (r Remedy) String() string { return r.Describe(Command.String) }

// Describe writes the advice with each command as format gives it.
func (r Remedy) Describe(format func(Command) string) string {
	return strings.NewReplacer("{next}", "`"+format(r.Next)+"`", "{other}", "`"+format(r.Other)+"`").Replace(r.Text)
}

// Command is the arguments of a call of the CLI, quoted for a shell.
type Command string

// NewCommand quotes the arguments.
func NewCommand(args ...string) Command {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = phrase.ShellWord(arg)
	}
	return Command(strings.Join(words, " "))
}

func (c Command) String() string { return "freshet " + string(c) }
