//go:build linux

package systemtest

import (
	"context"
	"maps"
	"path/filepath"
	"syscall"
	"time"
)

func (x *trial) harmNATS() {
	one := func() *natsServer { return x.nats[x.random.IntN(len(x.nats))] }
	maps.Copy(x.faults, map[string]func(){
		"kill a NATS server": func() { x.restart(one().process, syscall.SIGKILL) },
		"pause a NATS server": func() {
			server := one()
			server.signal(syscall.SIGSTOP)
			time.Sleep(time.Duration(200+x.random.IntN(2000)) * time.Millisecond) // Whoever is connected to it must wait.
			server.signal(syscall.SIGCONT)
		},
		"delete a feed's stream": x.deleteFeed,
	})
	maps.Copy(x.disasters, map[string]func(){
		"kill every NATS server":         func() { without(x.nats, syscall.SIGKILL, func(*natsServer) {}) },
		"empty a NATS server's disk":     func() { wipe(one()) },
		"put back an older copy of NATS": x.rewindNATS,
	})
}

func (x *trial) deleteFeed() {
	stream := []string{subjects.ShardFeedStream("main"), subjects.ViewFeedStream("all")}[x.random.IntN(2)]
	eventually(x.t, "the deletion of "+stream, func() error {
		ctx, cancel := context.WithTimeout(x.t.Context(), 2*time.Second)
		defer cancel()
		return streamsOn(x.t, x.conn).DeleteStream(ctx, stream)
	})
}

// rewindNATS waits for ingest first: a message is only as safe as JetStream until it has been applied.
func (x *trial) rewindNATS() {
	putBack := keepCopy(x.nats...)
	x.awaitRecovery()
	x.awaitMessages()
	x.withoutIngest(putBack)
}

func (x *trial) awaitMessages() { x.load.awaitMore(&x.load.ingested, 10, "ingested messages") }

// practiseRestores holds the clients from each backup to its restore, since what they wrote in between would be undone.
func (x *trial) practiseRestores() {
	file := filepath.Join(x.t.TempDir(), "all.backup")
	run := func(args ...string) {
		eventually(x.t, args[0], func() error {
			_, err := output(x.command(append(args, file)...))
			return err
		})
	}
	afterBackup := func(harm, mend func()) func() {
		return func() {
			x.quietly(func() {
				x.withoutIngest(func() {
					run("backup", "--all")
					harm()
				})
				mend()
				x.withoutIngest(func() { x.uncounted += x.strayRevisions() })
			})
		}
	}
	refound := func() {
		x.awaitMessages()
		startAll(x.replicas...)
		run("restore", "--all")
	}
	x.faults["lose the shard, and restore it"] = afterBackup(func() { lose(x.replicas...) }, refound)
	x.disasters["restore over a bad write"] = afterBackup(func() {
		state(x.t, x.client.Shard("main"), "(link N0 N1 Bad) (counter 0)")
		run("restore", "--shard=main", "--replace")
	}, func() {})
	x.disasters["wipe NATS, and restore the views"] = afterBackup(func() {
		x.viewFeed.stop() // It would be told that the view is gone.
		wipe(x.nats...)
	}, func() {
		x.awaitServices()
		run("restore", "--all")
		x.viewFeed.follow()
	})
}
