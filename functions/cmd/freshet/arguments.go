package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/freshet-data/freshet/shared/phrase"
)

// meanings explain the words of the usage lines to someone who left one out.
var meanings = map[string]string{
	"SOURCE": "the name of a source in the configuration",
	"NAME":   "the name of a source, mart or backup",
	"OBJECT": "the whole name of an object in the landing bucket",
	"PATH":   "a local file or folder",
	"DEST":   "the object's name, or a folder that ends in a slash",
	"SQL":    "a statement in quotes, or a dash for standard input",
}

// parameter is a word of a usage line: WORD, [WORD], WORD... or one|other.
type parameter struct {
	name                 string
	isOptional, isRepeat bool
}

// choices is nil unless the word spells out what may be given.
func (p parameter) choices() []string {
	if p.name != strings.ToLower(p.name) {
		return nil
	}
	return strings.Split(p.name, "|")
}

func (p parameter) String() string {
	if choices := p.choices(); choices != nil {
		return strings.Join(choices, " or ")
	}
	return p.name + ", " + meanings[p.name]
}

// parametersOf reads a usage line up to its flags.
func parametersOf(use string) (parameters []parameter) {
	for _, word := range strings.Fields(use)[1:] {
		word, isOptional := strings.CutPrefix(strings.TrimSuffix(word, "]"), "[")
		if word == "|" || strings.HasPrefix(word, "-") {
			break
		}
		name, isRepeat := strings.CutSuffix(word, "...")
		parameters = append(parameters, parameter{name, isOptional, isRepeat})
	}
	return parameters
}

// misfit says how arguments depart from a usage line, or is empty. It never repeats one, which may be personal.
func misfit(use string, args []string) string {
	parameters := parametersOf(use)
	for i, p := range parameters {
		if i >= len(args) && !p.isOptional || i < len(args) && p.choices() != nil && !slices.Contains(p.choices(), args[i]) {
			return "needs " + p.String()
		}
	}
	switch {
	case len(args) <= len(parameters):
		return ""
	case len(parameters) == 0:
		return fmt.Sprintf("takes no argument, and got %d", len(args))
	case parameters[len(parameters)-1].isRepeat:
		return ""
	}
	return fmt.Sprintf("takes %s, and got %d (one with spaces needs quotes)", phrase.Counted(len(parameters), "argument"), len(args))
}

// fitsUsage holds a command's arguments against its usage line.
func fitsUsage(command *cobra.Command, args []string) error {
	problem := misfit(command.Use, args)
	if all, _ := command.Flags().GetBool(allFlag); all { // Most commands have no such flag.
		if problem = ""; len(args) > 0 {
			problem = "takes names or --all, not both"
		}
	}
	if problem == "" {
		return nil
	}
	return fmt.Errorf("%s %s; write `freshet %s`", command.Name(), problem, command.Use)
}

// checkArguments puts the check of the usage line before any that the command has of its own.
func checkArguments(command *cobra.Command) {
	if command.Args == nil {
		command.Args = cobra.ArbitraryArgs
	}
	command.Args = cobra.MatchAll(fitsUsage, command.Args)
}

const allFlag = "all"

// someOrAll lets a command take several sources, or --all. Its work then gets no name.
func someOrAll(command *cobra.Command) {
	command.Flags().Bool(allFlag, false, command.Name()+" every source")
}

// startsWithSource refuses an unknown source without repeating it, for a command where it may be a misplaced personal value.
func (a *app) startsWithSource(command *cobra.Command, args []string) error {
	cfg, err := a.loadConfig()
	if err != nil || cfg.Sources[args[0]] != nil {
		return nil //nolint:nilerr // The command itself reports a faulty configuration.
	}
	return fmt.Errorf("%s needs SOURCE, %s (%s); write `freshet %s`", command.Name(), meanings["SOURCE"], strings.Join(sourceNames(cfg), ", "), command.Use)
}

// withoutStrayValue rewords the error for a value such as -5, which the parser takes for flags and repeats.
func withoutStrayValue(_ *cobra.Command, err error) error {
	unknown, isUnknown := errors.AsType[*pflag.NotExistError](err)
	_, isMalformed := errors.AsType[*pflag.InvalidSyntaxError](err)
	if isMalformed || isUnknown && len(unknown.GetSpecifiedShortnames()) > 1 {
		return errors.New("an argument starts with a dash, and is no flag; write a flag with two dashes, and a value after --")
	}
	return err
}
