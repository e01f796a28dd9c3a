package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/cell"
	"github.com/tenet-kb/tenet/transport"
)

// asking is how a question is put, to a server or in this process.
type asking struct {
	params  paramsFlag
	lenient bool
	budget  transport.Duration
}

func (a *app) addAskingFlags(cmd *cobra.Command, into *asking) {
	flags := cmd.Flags()
	into.params = paramsFlag{}
	flags.Var(into.params, "param", "give a variable a value, which is never parsed: `NAME=VALUE`")
	flags.BoolVar(&into.lenient, "lenient", false, "answer even where the answer could rest on a doubt")
	addBudgetFlag(flags, &into.budget)
	a.addStrictFlag(cmd)
}

func (k asking) of(reader client.Reader) client.Reader {
	for name, value := range k.params {
		reader = reader.Param(name, value.Expr)
	}
	if k.lenient {
		reader = reader.Lenient()
	}
	return reader.Within(time.Duration(k.budget))
}

type paramsFlag transport.Params

func (paramsFlag) Type() string   { return "param" }
func (paramsFlag) String() string { return "" }

func (p paramsFlag) Set(text string) error {
	name, value, found := strings.Cut(strings.TrimPrefix(text, "?"), "=")
	if !found || name == "" {
		return errors.New("write a variable's name and its value, as in who=Bo")
	}
	if _, twice := p[name]; twice {
		return fmt.Errorf("?%s has a value already: give it one", name)
	}
	p[name] = sentence.Value{Expr: cell.Read(value)}
	return nil
}
