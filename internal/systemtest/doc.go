// Package systemtest tests tenet's binaries from outside, as real processes on loopback:
// under faults, as the chart deploys them, and as the docs describe them.
//
// The tests run on Linux, where each process can have a loopback address of its own.
package systemtest
