package client_test

import (
	"archive/zip"
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/internal/dev"
)

func TestAnArchiveOfFormat1IsRestored(t *testing.T) {
	t.Parallel()
	cluster := must(dev.Start(t.Context(), dev.Config{Shards: []string{"main", "side"}}))
	defer cluster.Close()
	c := cluster.Client()
	must(c.RestoreAll(t.Context(), must(client.OpenArchive(must(os.ReadFile("testdata/archive-1.zip")))), false))
	var got []string
	for answer, err := range c.View("all").Query(t.Context(), parse("(exposed ?h)")) {
		got = append(got, must(answer, err).Sentence.String())
	}
	if len(got) != 1 || got[0] != "(exposed Web)" {
		t.Errorf("got %v", got)
	}
}

func TestAnArchiveThatCannotBeReadWholeIsRefused(t *testing.T) {
	for manifest, want := range map[string]string{
		`{"format":2,"shards":"changed"}`:          "use a newer tenet",
		`{"format":1,"shards":[{"shard":"main"}]}`: "not a whole archive",
		`{"format":1,"sha`:                         "not a whole archive",
	} {
		var file bytes.Buffer
		archive := zip.NewWriter(&file)
		must(must(archive.Create("tenet.json")).Write([]byte(manifest)))
		must(0, archive.Close())
		if _, err := client.OpenArchive(file.Bytes()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", manifest, err)
		}
	}
}
