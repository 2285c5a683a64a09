// Package producers has the tests in which a real database writes the change feed, and is the judge of the lake.
package producers
