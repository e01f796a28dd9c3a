package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/importer"
	"github.com/tenet-kb/tenet/transport"
)

const (
	defaultShard = "main"
	argumentName = "<argument>"
)

// place is where a command reads or writes.
type place struct {
	shard, context string
	view, handle   string
	assume         []string
	stale          bool
	after          uint64
	at             transport.Moment
	asking
}

func (p *place) shardName() string { return cmp.Or(p.shard, defaultShard) }

func (a *app) addShardFlag(cmd *cobra.Command) *place {
	p := &place{}
	cmd.Flags().StringVarP(&p.shard, "shard", "s", a.home.shard, "`name` of the shard (default main)")
	return p
}

func (a *app) addContextFlags(cmd *cobra.Command) *place {
	p := a.addShardFlag(cmd)
	cmd.Flags().StringVarP(&p.context, "context", "c", a.home.context, "`name` of the context (default CxUniverse)")
	return p
}

func (a *app) addViewFlags(cmd *cobra.Command) *place {
	p := a.addContextFlags(cmd)
	cmd.Flags().StringVar(&p.view, "view", a.home.view, "`name` of a view to use in place of a shard")
	return p
}

func (a *app) addReadFlags(cmd *cobra.Command) *place {
	p, flags := a.addViewFlags(cmd), cmd.Flags()
	flags.Lookup("shard").Usage += "; in a view or a handle, the leaf to read inside"
	flags.StringVar(&p.handle, "handle", a.home.handle, "`id` of a handle to use in place of a shard")
	flags.StringArrayVar(&p.assume, "assume", nil, "`literal` to pin for this one read of a view or a handle")
	flags.BoolVar(&p.stale, "stale", false, "allow an answer that has not heard from a quorum")
	flags.Uint64Var(&p.after, "after", 0, "oldest `revision` that a stale answer may have")
	addAtFlag(cmd, p)
	a.addAskingFlags(cmd, &p.asking)
	return p
}

func addAtFlag(cmd *cobra.Command, p *place) {
	cmd.Flags().StringVar((*string)(&p.at), "at", "", "read as of this `moment`: a revision, a date or time, or how long ago")
}

// shard returns a shard of the cluster. A shell with no server makes it.
func (a *app) shard(ctx context.Context, name string) (client.Shard, error) {
	c, err := a.connect()
	if err != nil {
		return client.Shard{}, err
	}
	if a.local != nil {
		err = a.local.AddShard(ctx, name)
	}
	return c.Shard(name), err
}

func (a *app) reader(ctx context.Context, p *place) (client.Reader, error) {
	var reader client.Reader
	c, err := a.connect()
	switch {
	case err != nil:
		return reader, err
	case p.view != "" && p.handle != "":
		return reader, errors.New("give --view or --handle, not both")
	case p.view != "":
		reader = c.View(p.view).Inside(p.shard)
	case p.handle != "":
		reader = c.Handle(p.handle).Inside(p.shard)
	case len(p.assume) > 0:
		return reader, errors.New("--assume needs --view or --handle: on a shard, use tenet whatif")
	default:
		shard, err := a.shard(ctx, p.shardName())
		if err != nil {
			return reader, err
		}
		reader = shard.Reader
	}
	if p.stale || p.after > 0 {
		reader = reader.Stale(p.after)
	}
	assumed, _, err := a.parse(p.assume)
	return p.of(reader).At(p.at).In(p.context).Assuming(assumed...), err
}

// parse reads the sentences in arguments, or on standard input for "-".
func (a *app) parse(args []string) ([]sentence.Expr, importer.Text, error) {
	text := importer.Text{Name: argumentName, Content: strings.Join(args, "\n")}
	if slices.Equal(args, []string{importer.Stdin}) {
		var err error
		if text, err = importer.ReadText(importer.Stdin, a.stdin, ""); err != nil {
			return nil, text, err
		}
	}
	sentences, err := sentence.ParseAll(text.Content)
	if err != nil {
		return nil, text, text.Locate(err)
	}
	for _, s := range sentences {
		if s.Kind() != sentence.KindList && s.Kind() != sentence.KindVector {
			return nil, text, text.Locate(s.Errorf(sentence.Syntax, "%s is not a sentence: write one in parentheses and quotes, as '(down Db)'", s))
		}
	}
	if len(args) > 0 && len(sentences) == 0 {
		return nil, text, fmt.Errorf("%s holds no sentence", text.Name)
	}
	return sentences, text, nil
}

// parseQuery reads goals, which must all hold. The text is the query as a service will see it.
func (a *app) parseQuery(args ...string) (sentence.Expr, importer.Text, error) {
	goals, text, err := a.parse(args)
	if err != nil {
		return sentence.Expr{}, text, err
	}
	query := goals[0]
	if len(goals) > 1 {
		query = client.And(goals...)
	}
	text.Content = query.String()
	query, err = sentence.Parse(text.Content)
	return query, text, text.Locate(err)
}
