// Package benchmarks measures cost and speed, each beside its baseline in the same run:
//
//	go test -run '^$' -bench . -benchtime 1x -timeout 30m ./functions/internal/benchmarks
package benchmarks
