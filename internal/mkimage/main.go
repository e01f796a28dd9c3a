// Mkimage packs static Linux binaries into a container image, laid out as the Dockerfile does it.
package main

import (
	"archive/tar"
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"runtime"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

type recipe struct {
	tag, arch, authorities, out string
	binaries                    []string
}

func main() {
	var r recipe
	flag.StringVar(&r.tag, "tag", "", "the image's name and tag")
	flag.StringVar(&r.arch, "arch", runtime.GOARCH, "the binaries' architecture")
	flag.StringVar(&r.authorities, "authorities", "", "a bundle of certificate authorities to include")
	flag.StringVar(&r.out, "out", "", "the tar file to write")
	flag.Parse()
	r.binaries = flag.Args()
	if err := r.write(); err != nil {
		log.Fatal(err)
	}
}

func (r recipe) write() error {
	tag, err := name.NewTag(r.tag)
	if err != nil {
		return err
	}
	files, err := r.files()
	if err != nil {
		return err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files)), nil }, tarball.WithCompressedCaching)
	if err != nil {
		return err
	}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS:           "linux",
		Architecture: r.arch,
		RootFS:       v1.RootFS{Type: "layers"},
		Config:       v1.Config{User: "65532:65532", Env: []string{"PATH=/usr/local/bin"}, Cmd: []string{"tenet", "--help"}},
	})
	if err != nil {
		return err
	}
	if image, err = mutate.AppendLayers(image, layer); err != nil {
		return err
	}
	return tarball.WriteToFile(r.out, tag, image)
}

// files is the image's one layer. It holds no times, so the same binaries give the same digest.
func (r recipe) files() ([]byte, error) {
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	add := func(from, to string, mode int64) error {
		content, err := os.ReadFile(from)
		if err != nil {
			return err
		}
		if err := archive.WriteHeader(&tar.Header{Name: to, Mode: mode, Size: int64(len(content))}); err != nil {
			return fmt.Errorf("add %s: %w", to, err)
		}
		_, err = archive.Write(content)
		return err
	}
	var err error
	for _, folder := range []string{"etc/", "etc/ssl/", "etc/ssl/certs/", "usr/", "usr/local/", "usr/local/bin/"} {
		err = errors.Join(err, archive.WriteHeader(&tar.Header{Name: folder, Typeflag: tar.TypeDir, Mode: 0o755}))
	}
	if r.authorities != "" {
		err = errors.Join(err, add(r.authorities, "etc/ssl/certs/ca-certificates.crt", 0o644))
	}
	for _, binary := range r.binaries {
		err = errors.Join(err, add(binary, "usr/local/bin/"+filepath.Base(binary), 0o755))
	}
	err = errors.Join(err, archive.Close())
	return out.Bytes(), err
}
