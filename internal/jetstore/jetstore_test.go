package jetstore_test

import (
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenet-kb/tenet/internal/jetstore"
	"github.com/tenet-kb/tenet/internal/natstest"
	"github.com/tenet-kb/tenet/transport"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T, o *server.Options) jetstream.JetStream {
	return must(jetstream.New(natstest.Connect(t, natstest.StartWith(t, o).ClientURL())))
}

func ingest(s transport.Subjects) jetstream.StreamConfig {
	return jetstream.StreamConfig{Name: s.Resource("ingest", "main"), Subjects: []string{s.Ingest("main")}}
}

func TestPrefixesThatSpellOneNameStayApart(t *testing.T) {
	prefixes := []string{"acme.prod.eu", "acme_prod_eu", "acme.prod_eu"}
	for _, released := range append(prefixes, "") {
		t.Run("the first release ran as "+released, func(t *testing.T) {
			js, ctx := open(t, &server.Options{}), t.Context()
			if old := must(transport.NewSubjects(released)); released != "" {
				must(js.CreateStream(ctx, ingest(old)))
				must(js.Publish(ctx, old.Ingest("main"), []byte(released)))
				must(must(js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: old.Resource("views")})).PutString(ctx, "owner", released))
			}
			for round := range 2 {
				for _, prefix := range prefixes {
					s := must(transport.NewSubjects(prefix))
					stream := must(jetstore.Ensure(ctx, js, ingest(s)))
					name := must(jetstore.BucketName(ctx, js, s, "views"))
					must(jetstore.EnsureBucket(ctx, js, s, jetstream.KeyValueConfig{Bucket: name}, -1))
					views := must(js.KeyValue(ctx, name))
					if round == 0 && prefix != released {
						must(js.Publish(ctx, s.Ingest("main"), []byte(prefix)))
						must(views.Create(ctx, "owner", []byte(prefix)))
					}
					message, view := must(stream.GetMsg(ctx, 1)).Data, must(views.Get(ctx, "owner")).Value()
					if string(message) != prefix || string(view) != prefix {
						t.Errorf("%s has the stream of %s and the bucket of %s", prefix, message, view)
					}
				}
			}
		})
	}
}

func fill(t *testing.T, js jetstream.JetStream, name string, mebibytes int) *jetstream.StreamInfo {
	log := jetstore.NewLog(js, jetstream.StreamConfig{Name: name, Subjects: []string{name}})
	stream, body := must(log.Open(t.Context())), make([]byte, 512<<10)
	for range 2 * mebibytes {
		if err := log.MakeRoom(t.Context(), len(body)); err != nil {
			t.Fatal(err)
		}
		must(js.Publish(t.Context(), name, body))
	}
	return must(stream.Info(t.Context()))
}

func TestLogsGrowButLeaveHalfOfJetStream(t *testing.T) {
	const store = 100 << 20
	js := open(t, &server.Options{JetStreamMaxStore: store, JetStreamMaxMemory: 1 << 20})
	if info := fill(t, js, "small", 10); info.State.FirstSeq != 1 {
		t.Errorf("a log dropped messages while there was room: %+v", info.State)
	}
	reserved := int64(0)
	for _, name := range []string{"small", "a", "b", "c"} {
		bound := fill(t, js, name, 30).Config.MaxBytes
		if reserved += bound; bound <= 0 || bound > store/4 || reserved > store/2 {
			t.Errorf("%s is bounded at %d, and all at %d", name, bound, reserved)
		}
	}
}

func TestAnUnboundedLogGetsABoundAndATunedOneKeepsIts(t *testing.T) {
	js := open(t, &server.Options{})
	must(js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "old", Subjects: []string{"old"}}))
	for range 12 {
		must(js.Publish(t.Context(), "old", make([]byte, 512<<10)))
	}
	if info := fill(t, js, "old", 1); info.Config.MaxBytes <= 0 || info.State.Msgs != 14 {
		t.Errorf("got a bound of %d, and %d messages", info.Config.MaxBytes, info.State.Msgs)
	}
	tuned := fill(t, js, "tuned", 1).Config
	tuned.MaxBytes = 3 << 20
	must(js.UpdateStream(t.Context(), tuned))
	if bound := fill(t, js, "tuned", 8).Config.MaxBytes; bound != tuned.MaxBytes {
		t.Errorf("the operator's bound became %d", bound)
	}
}
