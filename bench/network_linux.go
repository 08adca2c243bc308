package main

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

const (
	downloadSize = 1 << 30
	connections  = 1000
	downloadAt   = testbed.PublicAddress + ":81"
	greetingAt   = testbed.PublicAddress + ":82"
)

// isolateNetwork runs this program again in a network with no route out, and returns only there.
func isolateNetwork() {
	isInside, err := testbed.EnterIsolatedNetwork()
	check(err)
	if isInside {
		return
	}
	cmd := testbed.IsolatedCommand(os.Args[1:]...)
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	check(cmd.Run())
	os.Exit(0)
}

// serveBytes sends size bytes to each client of an address.
func serveBytes(address string, size int) net.Listener {
	listener, err := net.Listen("tcp", address)
	check(err)
	chunk := make([]byte, min(size, 1<<20))
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			for range size / len(chunk) {
				_, _ = conn.Write(chunk) // the client checks the size
			}
			_ = conn.Close()
		}
	}()
	return listener
}

// beNetworkClient prints the speed of a download in MB/s, and the median time in ms to connect and get one byte.
func beNetworkClient() {
	fetch := func(address string, size int64) (seconds float64) {
		started := time.Now()
		conn, err := net.Dial("tcp", address)
		check(err)
		for buffer := make([]byte, min(size, 256<<10)); size > 0; {
			n, err := conn.Read(buffer)
			check(err)
			size -= int64(n)
		}
		seconds = time.Since(started).Seconds()
		check(conn.Close())
		return seconds
	}
	var each []float64
	for range connections {
		each = append(each, fetch(greetingAt, 1)*1000)
	}
	fmt.Println(downloadSize/1e6/fetch(downloadAt, downloadSize), median(each))
}

func measureNetwork(p *workspace, rounds int) {
	for _, listener := range []net.Listener{serveBytes(downloadAt, downloadSize), serveBytes(greetingAt, 1)} {
		defer listener.Close() //nolint:errcheck // nothing is lost
	}
	p.sh(".", "mkdir project")
	for _, way := range []string{"", "sandboxfs run -q --"} {
		speeds := make([]float64, rounds)
		times := make([]float64, rounds)
		for i := range rounds {
			output, _ := p.sh("project", way+" bench -be-network-client")
			_, err := fmt.Sscan(output, &speeds[i], &times[i])
			check(err)
		}
		fmt.Printf("%-20s download %5.0f MB/s, connection %.2f ms\n", cmp.Or(way, "bare"), median(speeds), median(times))
	}
}
