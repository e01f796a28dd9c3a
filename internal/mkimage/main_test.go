package main

import (
	"archive/tar"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

func TestTheImageIsValidAndHoldsTheBinaries(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "shard")
	if err := os.WriteFile(binary, []byte("program"), 0o600); err != nil {
		t.Fatal(err)
	}
	r := recipe{tag: "tenet:test", arch: "amd64", out: binary + ".tar", binaries: []string{binary}}
	if err := r.write(); err != nil {
		t.Fatal(err)
	}
	image, err := tarball.ImageFromPath(r.out, nil)
	if err != nil {
		t.Fatal(err)
	}
	if err := validate.Image(image); err != nil {
		t.Error(err)
	}
	files := mutate.Extract(image)
	defer files.Close()
	modes := map[string]fs.FileMode{}
	archive := tar.NewReader(files)
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		modes[header.Name] = header.FileInfo().Mode()
	}
	if modes["usr/local/bin/shard"] != 0o755 {
		t.Errorf("the image holds %v", modes)
	}
}
