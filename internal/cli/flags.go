package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tenet-kb/tenet/transport"
)

// durationVar declares a flag for a length of time, which may be in days and weeks too.
func durationVar[D ~int64](flags *pflag.FlagSet, into *D, name string, value D, usage string) {
	*into = value
	flags.Var(durationFlag[D]{into}, name, usage)
}

func addBudgetFlag(flags *pflag.FlagSet, into *transport.Duration) {
	durationVar(flags, into, "budget", 0, "the longest that the work may run, as in 2m")
}

type durationFlag[D ~int64] struct{ into *D }

func (durationFlag[D]) Type() string { return "duration" }

func (f durationFlag[D]) String() string {
	if *f.into == 0 {
		return "0" // which pflag leaves out of the help
	}
	return transport.Duration(*f.into).String()
}

func (f durationFlag[D]) Set(text string) error {
	var parsed transport.Duration
	err := parsed.UnmarshalText([]byte(text))
	*f.into = D(parsed)
	return err
}

// namingFlags mean something wider, or some other place, when they are left out.
var namingFlags = []string{"source", "shard", "view", "handle", "context", "id", "predicate", "at", "where", "named", "refuse-if"}

// refuseEmptyNames keeps an unset shell variable from, say, widening a retraction to every source.
func refuseEmptyNames(flags *pflag.FlagSet) error {
	for _, name := range namingFlags {
		if flag := flags.Lookup(name); flag != nil && flag.Changed && strings.TrimSpace(flag.Value.String()) == "" {
			return fmt.Errorf("--%s is empty, as an unset shell variable would leave it: give it a value, or leave the flag out", name)
		}
	}
	return nil
}
