// Package e2e tests the installed command on real MPI jobs, as a user who is not root.
package e2e
