package cli

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/cli/draw"
	"github.com/tenet-kb/tenet/internal/importer"
)

func (a *app) fmtCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fmt [PATH...]",
		Short: "Lay out files of rules",
		Long: `Set the spacing and indentation of files, and of the .kb files in folders, and list those that changed.
Comments, line breaks and the spelling of terms are kept, and long lines are broken.
If one file has a syntax error, none is changed. With no path, or with -, it reads stdin and writes stdout.`,
		Example: "  tenet fmt rules.kb\n  tenet fmt --check policies/",
	}
	check := cmd.Flags().Bool("check", false, "change nothing, and exit with 1 if a file would change")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if len(args) == 0 || len(args) == 1 && args[0] == "-" {
			return a.formatStdin(*check)
		}
		return a.formatFiles(args, *check)
	}
	return cmd
}

// formatted returns the layout of a file, and whether the file differs from that.
func (a *app) formatted(path string) (string, bool, error) {
	text, err := importer.ReadText(path, a.stdin, "")
	if err != nil {
		return "", false, err
	}
	laidOut, err := sentence.Format(text.Content)
	if err != nil {
		return "", false, locate(text, err)
	}
	return laidOut, laidOut != text.Content, nil
}

func (a *app) formatStdin(check bool) error {
	laidOut, differs, err := a.formatted("-")
	switch {
	case err != nil:
		return err
	case !check:
		a.printf("%s", laidOut)
	case differs:
		return errNo
	}
	return nil
}

func (a *app) formatFiles(args []string, check bool) error {
	paths, err := ruleFiles(args)
	if err != nil {
		return err
	}
	changed, layouts := []string{}, map[string]string{}
	for _, path := range paths {
		laidOut, differs, err := a.formatted(path)
		if err != nil {
			return err
		}
		if _, seen := layouts[path]; differs && !seen {
			changed, layouts[path] = append(changed, path), laidOut
		}
	}
	for _, path := range changed {
		if !check {
			if err := rewrite(path, layouts[path]); err != nil {
				return err
			}
		}
		if !a.json {
			a.printf("%s\n", draw.Printable(path))
		}
	}
	if a.json {
		err = a.printJSON(map[string][]string{"changed": changed})
	}
	if err == nil && check && len(changed) > 0 {
		return errNo
	}
	return err
}

// ruleFiles lists the files named, and the .kb files under the folders named, leaving out hidden folders.
func ruleFiles(args []string) ([]string, error) {
	var paths []string
	for _, arg := range args {
		info, err := os.Stat(arg)
		if err != nil {
			return nil, err
		}
		if !info.IsDir() {
			paths = append(paths, arg)
			continue
		}
		before := len(paths)
		err = fs.WalkDir(os.DirFS(arg), ".", func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
			case entry.IsDir() && path != "." && strings.HasPrefix(entry.Name(), "."):
				return fs.SkipDir
			case entry.Type().IsRegular() && filepath.Ext(path) == ".kb":
				paths = append(paths, filepath.Join(arg, path))
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		if len(paths) == before {
			return nil, fmt.Errorf("there is no .kb file in %s: name the files, or another folder", arg)
		}
	}
	return paths, nil
}

// rewrite replaces a file whole or not at all. It keeps the file's mode, and a link to it stays a link.
func rewrite(path, text string) error {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	return renameio.WriteFile(target, []byte(text), 0o600, renameio.WithTempDir(filepath.Dir(target)))
}
