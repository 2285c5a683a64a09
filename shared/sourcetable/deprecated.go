package sourcetable

import "github.com/freshet-data/freshet/shared/intake"

// Of returns the table of the intake's source.
//
// Deprecated: use [New].
func Of(in intake.Intake) Table { return New(in.Env, in.Source) }
