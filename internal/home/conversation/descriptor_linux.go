package conversation

import (
	"fmt"
	"os"
)

// pathBeneath returns a path to name in an open directory, which no rename or symlink above name can redirect.
func pathBeneath(directory *os.File, name string) (string, error) {
	return fmt.Sprintf("/proc/self/fd/%d/%s", directory.Fd(), name), nil
}
