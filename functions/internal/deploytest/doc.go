// Package deploytest holds the tests of what is deployed: the import rules, the source bundle,
// and the functions' API calls against the roles that Terraform grants them.
package deploytest
