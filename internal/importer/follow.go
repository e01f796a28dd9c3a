package importer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tenet-kb/tenet/engine/sentence"
)

const (
	doLoad = "do/load"
	// LoadUsage says how a do/load is written.
	LoadUsage = `(do/load "FILE.kb") or (do/load PREDICATE "PATH" ["FILTER"] [OPTION VALUE]…)`
)

// Follow opens what one do/load names. The form is in the file at the given path.
func (l Loader) Follow(ctx context.Context, file string, form sentence.Expr) (Sources, error) {
	o := l.begin()
	if target, err := realPath(file); err == nil {
		o.following[target] = true
	}
	if err := o.follow(file, form); err != nil {
		return nil, err
	}
	return o.finish(ctx)
}

// addSentences adds a .kb file, once, and what it names. It notes the tables that it declares.
func (o *opening) addSentences(path, encoding string) error {
	if target, err := realPath(path); path != Stdin && err == nil {
		if reading, seen := o.following[target]; reading {
			return fmt.Errorf("%s loads itself, by way of this: remove one do/load of the circle", path)
		} else if seen {
			return nil
		}
		o.following[target] = true
		defer func() { o.following[target] = false }()
	}
	in, err := o.input(path)
	if err != nil {
		return err
	}
	in.encoding = encoding
	source := &Source{Name: in.name, input: in}
	o.sources = append(o.sources, source)
	if found, err := in.mentions(doLoad, "set/table"); err != nil || !found {
		return err
	}
	for form, err := range source.forms {
		if err != nil {
			return nil //nolint:nilerr // Whoever reads the sentences meets it, after those before it.
		}
		if predicate, columns, ok := Declaration(form); ok {
			o.known[predicate] = Known{Declared: columns}
		}
		if form.Head() != doLoad {
			continue
		}
		err := o.follow(path, form)
		if _, located := errors.AsType[*Error](err); err != nil && !located {
			line, column := form.Position()
			return in.refuse(line, column, sentence.Malformed, err.Error())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (o *opening) follow(file string, form sentence.Expr) error {
	args := form.Items()[1:]
	var words []string
	for len(args) > 0 && (args[0].Kind() == sentence.KindSymbol || args[0].Kind() == sentence.KindString) {
		words, args = append(words, args[0].Text()), args[1:]
	}
	if len(words) == 0 || len(words) > 3 || len(words) == 1 && len(args) > 0 || slices.Contains(words, "") {
		return fmt.Errorf("write it as %s", LoadUsage)
	}
	within, err := confine(file, o.Root)
	if err != nil {
		return err
	}
	path, err := within.resolve(words[min(1, len(words)-1)])
	if err != nil {
		return err
	}
	if len(words) == 1 {
		if info, err := os.Stat(path); err == nil && info.IsDir() || formatByExtension[extension(path)] != "" {
			return fmt.Errorf("%s is no file of sentences: name the predicate of its facts, as in (do/load PREDICATE %q)", path, words[0])
		}
		return o.addSentences(path, "")
	}
	r := &request{predicate: words[0], path: path, filter: strings.Join(words[2:], ""), options: o.Options, within: within}
	if info, err := os.Stat(path); formatByExtension[extension(path)] != "" || err == nil && info.IsDir() {
		r.options.Format = "" // --from is for the command's own files.
	}
	if err := r.options.set(r.predicate, args); err != nil {
		return err
	}
	o.addTable(r)
	return nil
}

// set applies the options of a do/load, such as [empty skip], each of which is a flag without its dashes.
func (o *Options) set(predicate string, options []sentence.Expr) error {
	if len(options) == 0 {
		return nil
	}
	flags := pflag.NewFlagSet(doLoad, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	o.AddFlags(flags)
	for _, option := range options {
		var words []string
		for _, item := range option.Items() {
			words = append(words, item.Text())
		}
		if option.Kind() != sentence.KindVector || len(words) == 0 || !option.IsGround() || slices.Contains(words, "") {
			return fmt.Errorf("write it as %s", LoadUsage)
		}
		name, values := words[0], []string{strings.Join(words[1:], ",")}
		switch flag := flags.Lookup(name); {
		case flag == nil || name == "root" || name == "jq":
			return fmt.Errorf("%s is no option of do/load: use a table's flag without its dashes, as in [empty skip]", option)
		case name == "missing":
			values = words[1:]
		case flag.Value.Type() == "stringArray":
			values[0] = predicate + ":" + values[0]
		case len(words) == 1:
			values[0] = flag.NoOptDefVal
		}
		for _, value := range values {
			if err := flags.Set(name, value); err != nil {
				return fmt.Errorf("%s: %w", option, err)
			}
		}
	}
	return nil
}

// confinement is where the do/load forms of one file may reach.
type confinement struct {
	folder string   // that paths start from
	trees  []string // real paths
}

func confine(file, root string) (*confinement, error) {
	c, trees := &confinement{folder: filepath.Dir(file)}, []string{filepath.Dir(file)}
	if info, err := os.Stat(file); file == Stdin || err != nil || !info.Mode().IsRegular() {
		if root == "" {
			return nil, errors.New("piped sentences have no folder for do/load to read in: name the file, or give --root DIR")
		}
		c.folder, trees = root, nil
	}
	if root != "" {
		trees = append(trees, root)
	}
	for _, tree := range trees {
		target, err := realPath(tree)
		if err != nil {
			return nil, fmt.Errorf("--root: %w", err)
		}
		c.trees = append(c.trees, target)
	}
	return c, nil
}

func (c *confinement) resolve(path string) (string, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(c.folder, path)
	}
	if path == Stdin {
		path = "./-"
	}
	if err := c.check(path); err != nil {
		return "", err
	}
	if info, err := os.Stat(path); err == nil && !info.IsDir() && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is neither a file nor a folder", path)
	}
	return path, nil
}

// check follows links. It does not tell whether something outside exists.
func (c *confinement) check(path string) error {
	target, missing := realPath(path)
	for above := path; target == "" && above != filepath.Dir(above); {
		above = filepath.Dir(above)
		target, _ = realPath(above)
	}
	for _, tree := range c.trees {
		if inside, err := filepath.Rel(tree, target); err == nil && filepath.IsLocal(inside) {
			return missing
		}
	}
	return fmt.Errorf("%s is outside the folder of the file that names it: to allow that, give --root with a folder that holds it", path)
}
