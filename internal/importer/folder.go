package importer

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// maxFiles is how many files one folder may give.
const maxFiles = 1_000_000

// inputsAt lists the file that a request names or, for a folder, the files of known formats under it, in order of name.
func (o *opening) inputsAt(r *request) ([]input, error) {
	if info, err := os.Stat(r.path); r.path == Stdin || err != nil || !info.IsDir() {
		in, err := o.input(r.path)
		return []input{in}, err
	}
	walk := folderWalk{request: r, entered: map[string]bool{}}
	if err := walk.enter(r.path); err != nil {
		return nil, err
	}
	if walk.inputs == nil {
		kinds := ".json, .jsonl, .yaml or .yml"
		if r.filter == "" {
			kinds = ".csv, .tsv, " + kinds
		}
		return nil, fmt.Errorf("the folder %s holds no %s file", r.path, kinds)
	}
	return walk.inputs, nil
}

type folderWalk struct {
	*request
	inputs []input
	// entered holds real paths, so that links lead to no folder twice.
	entered map[string]bool
}

// enter passes over hidden names, such as .git.
func (w *folderWalk) enter(folder string) error {
	target, err := realPath(folder)
	if err != nil || w.entered[target] {
		return err
	}
	w.entered[target] = true
	entries, err := os.ReadDir(folder)
	if err != nil {
		return plainPathError(folder, err)
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		if err := w.visit(filepath.Join(folder, entry.Name()), entry); err != nil {
			return err
		}
	}
	return nil
}

func (w *folderWalk) visit(path string, entry fs.DirEntry) error {
	format := formatByExtension[extension(path)]
	wanted := format != "" && (w.filter == "" || isDocument(format))
	info, err := os.Stat(path)
	switch {
	case err != nil && wanted:
		return plainPathError(path, err)
	case err != nil || !info.IsDir() && (!wanted || !info.Mode().IsRegular()):
		return nil
	case entry.Type()&fs.ModeSymlink != 0 && w.within != nil:
		if err := w.within.check(path); err != nil {
			return err
		}
	}
	if info.IsDir() {
		return w.enter(path)
	}
	if len(w.inputs) == maxFiles {
		return fmt.Errorf("the folder %s holds more than %d files: load its parts one by one", w.path, maxFiles)
	}
	in, err := fileInput(path, info)
	w.inputs = append(w.inputs, in)
	return err
}

func realPath(path string) (string, error) {
	target, err := filepath.Abs(path)
	if err == nil {
		target, err = filepath.EvalSymlinks(target)
	}
	return target, plainPathError(path, err)
}
