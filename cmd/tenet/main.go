// Command tenet is the command line of the tenet rule engine.
package main

import (
	"os"

	"github.com/tenet-kb/tenet/internal/cli"
	"github.com/tenet-kb/tenet/internal/collector"
)

func main() {
	collector.Pace(collector.Batch)
	os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
