package jail

import (
	"fmt"
	"testing"
)

func TestOnlyDeadEndsCountAsAnAttemptToGetOut(t *testing.T) {
	const snmp = "Ip: InReceives OutNoRoutes\nIp: 9 %d\nUdp: InDatagrams NoPorts\nUdp: 9 %d\nUdpLite: InDatagrams NoPorts\nUdpLite: 0 0\n"
	for counts, want := range map[[2]int]bool{{0, 0}: false, {1, 0}: true, {0, 10}: true} {
		if countsUndeliverable(fmt.Sprintf(snmp, counts[0], counts[1])) != want {
			t.Errorf("%v: want %v", counts, want)
		}
	}
}
