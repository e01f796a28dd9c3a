//go:build linux

package systemtest

import (
	"bytes"
	"io"
	"net"
	"slices"
	"sync"
	"testing"
)

// network is a TCP proxy in front of each replica's raft port. A cut link holds
// its bytes back, as a real partition does, and delivers them late when it heals.
type network struct {
	hosts []string

	mu      sync.Mutex
	changed *sync.Cond
	cuts    map[[2]int]bool
}

func startNetwork(t testing.TB, hosts []string) *network {
	n := &network{hosts: hosts, cuts: map[[2]int]bool{}}
	n.changed = sync.NewCond(&n.mu)
	var connections sync.WaitGroup
	t.Cleanup(func() {
		n.heal()
		connections.Wait()
	})
	for to, host := range hosts {
		listener, err := net.Listen("tcp", net.JoinHostPort(host, proxyPort))
		check(t, err)
		t.Cleanup(func() { listener.Close() })
		connections.Go(func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				connections.Go(func() { n.forward(conn, to) })
			}
		})
	}
	return n
}

func (n *network) cut(a, b int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.cuts[[2]int{a, b}], n.cuts[[2]int{b, a}] = true, true
}

func (n *network) heal() {
	n.mu.Lock()
	defer n.mu.Unlock()
	clear(n.cuts)
	n.changed.Broadcast()
}

func (n *network) forward(caller net.Conn, to int) {
	defer caller.Close()
	callee, err := net.Dial("tcp", net.JoinHostPort(n.hosts[to], raftPort))
	if err != nil {
		return
	}
	defer callee.Close()
	from, start := n.identify(caller, to)
	if from < 0 {
		return
	}
	ended := make(chan struct{}, 2)
	pump := func(dst io.Writer, src io.Reader) {
		_, _ = io.Copy(gate{n, [2]int{from, to}, dst}, src) // either end may be killed
		caller.Close()
		callee.Close()
		ended <- struct{}{}
	}
	go pump(caller, callee)
	pump(callee, io.MultiReader(bytes.NewReader(start), caller))
	<-ended
	<-ended
}

// identify reads until it finds the caller's address, which every raft request carries.
func (n *network) identify(caller net.Conn, to int) (from int, start []byte) {
	buffer := make([]byte, 256)
	for {
		size, err := caller.Read(buffer)
		if err != nil {
			return -1, nil
		}
		start = append(start, buffer[:size]...)
		from = slices.IndexFunc(n.hosts, func(host string) bool {
			return host != n.hosts[to] && bytes.Contains(start, []byte(net.JoinHostPort(host, proxyPort)))
		})
		if from >= 0 {
			return from, start
		}
	}
}

// gate is a writer that waits while its link is cut.
type gate struct {
	*network
	link [2]int
	to   io.Writer
}

func (g gate) Write(p []byte) (int, error) {
	g.mu.Lock()
	for g.cuts[g.link] {
		g.changed.Wait()
	}
	g.mu.Unlock()
	return g.to.Write(p)
}
