// Package freshet is the entry point for Google's Go buildpack, which wants exactly one package at
// the root, and that package to import the Functions Framework itself.
package freshet

import (
	_ "github.com/GoogleCloudPlatform/functions-framework-go/functions" // Selects the buildpack's declarative template.

	_ "github.com/freshet-data/freshet/functions" // Registers the four targets.
)
