// Package api has no code. Its test holds the public packages to the names in api.txt, which are a promise to users.
//
// After exporting a name on purpose, add it with
//
//	go test ./internal/api -update
//
// That never removes or changes a line.
package api
