package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

type settings struct {
	program           string
	earlierProgram    string
	rounds            int
	rows, filesystems *regexp.Regexp
	users             []string
}

func main() {
	log.SetFlags(0)
	program := flag.String("program", "bin/sandboxfs", "the program to measure")
	earlierProgram := flag.String("against", "", "an earlier build of the `program`, to measure in the same run")
	rounds := flag.Int("rounds", 3, "how many rounds to take the median of")
	rows := flag.String("rows", "", "measure only the workloads that match this `regexp`")
	peers := flag.String("on", "", "measure only the filesystems that match this `regexp`, and the bare directory")
	users := flag.String("users", "user", "whom to measure as: user, root or root,user")
	scale := flag.Bool("scale", false, "measure start-up, memory and growth instead")
	sessions := flag.Int("sessions", 0, "measure the memory of `N` sessions at once instead")
	network := flag.Bool("network", false, "measure the network instead, which needs root")
	isClient := flag.Bool("be-network-client", false, "be the client that -network runs")
	loopback := flag.Bool("serve-loopback", false, "be the go-fuse peer, for the two folders that follow")
	flag.Parse()
	if *loopback {
		check(serveLoopback(flag.Arg(0), flag.Arg(1)))
		return
	}
	if *isClient {
		beNetworkClient()
		return
	}
	testbed.Isolate()
	if *network {
		isolateNetwork()
	}
	s := settings{
		program:        *program,
		earlierProgram: *earlierProgram,
		rounds:         *rounds,
		rows:           regexp.MustCompile(*rows),
		filesystems:    regexp.MustCompile(*peers),
		users:          strings.Split(*users, ","),
	}
	if os.Geteuid() != 0 && slices.Contains(s.users, "root") {
		fmt.Println("Not started as root, so measuring only without it.")
		s.users = []string{"user"}
	}
	for _, name := range s.users {
		p := newWorkspace(s, map[string]testbed.User{"root": testbed.Self(), "user": testbed.Ordinary()}[name])
		if *sessions > 0 {
			fmt.Printf("\nAs %s:\n\n", name)
			measureSessions(p, *sessions)
			check(os.RemoveAll(p.dir))
			continue
		}
		fmt.Printf("\nAs %s, medians of %d rounds:\n\n", name, s.rounds)
		switch {
		case *scale:
			measureScale(p, s.rounds)
		case *network:
			measureNetwork(p, s.rounds)
		default:
			compare(p, s)
		}
		check(os.RemoveAll(p.dir))
	}
}

func check(err error) {
	if err != nil {
		log.Fatal("bench: ", err)
	}
}

func median(samples []float64) float64 {
	return slices.Sorted(slices.Values(samples))[len(samples)/2]
}
