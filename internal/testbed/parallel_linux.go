package testbed

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// maxWorkers keeps a large machine within the default limit of 128 inotify instances for a user. Each mount takes one.
const maxWorkers = 16

// MainInParallel is like Main, but runs several tests at once, each in a process and a mount namespace of its own.
// Call it from TestMain. Of the tests that match -run, it runs those for which selected returns true.
//
// t.Parallel is not enough for tests that mount. They cover shared paths such as /srv and /etc/passwd, and stop or kill servers.
// Also, a test that forks copies every file descriptor of its process, which keeps another test's files open for a moment.
func MainInParallel(m *testing.M, selected func(name string) bool) {
	flag.Parse()
	Isolate()
	isWorker := os.Getenv(programVar) != ""
	if isWorker || needsOneProcess() {
		m.Run()
		return
	}
	passed, err := runInWorkers(selected)
	if err != nil {
		fmt.Println(err)
	}
	if !passed {
		fmt.Println("FAIL")
		os.Exit(1)
	}
	fmt.Println("PASS")
}

// testFlag returns the value of one of go test's flags, such as "run".
func testFlag(name string) flag.Getter { return flag.Lookup("test." + name).Value.(flag.Getter) }

// needsOneProcess reports whether the command line names a subtest, or asks for output that several processes cannot share.
func needsOneProcess() bool {
	for _, name := range []string{"list", "bench", "coverprofile", "cpuprofile", "memprofile", "trace"} {
		if testFlag(name).String() != "" {
			return true
		}
	}
	return strings.Contains(testFlag("run").String(), "/")
}

// runInWorkers runs each selected test in a worker process, and prints a test's output when the test ends.
func runInWorkers(selected func(name string) bool) (passed bool, err error) {
	names, err := listTests()
	if err != nil {
		return false, err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !selected(name) })
	if len(names) == 0 {
		fmt.Println("testing: warning: no tests to run")
		return true, nil
	}
	program, err := buildProgram()
	if err != nil {
		return false, err
	}

	queue := make(chan string, len(names))
	for _, name := range names {
		queue <- name
	}
	close(queue)

	var mu sync.Mutex // guards passed and standard output
	passed = true
	var workers sync.WaitGroup
	for range workerCount() {
		workers.Go(func() {
			for name := range queue {
				output, ok := runWorker(name, program)
				mu.Lock()
				fmt.Print(output)
				passed = passed && ok
				mu.Unlock()
			}
		})
	}
	workers.Wait()
	return passed, nil
}

// workerCount is twice -parallel, because a test spends about half of its time waiting for the disk or for another process.
// With -parallel=1 the tests run one at a time.
func workerCount() int {
	parallel := testFlag("parallel").Get().(int)
	if parallel <= 1 {
		return 1
	}
	return min(2*parallel, maxWorkers)
}

// listTests returns the names of the tests that match -run.
func listTests() ([]string, error) {
	pattern := testFlag("run").String()
	if pattern == "" {
		pattern = "."
	}
	cmd := exec.Command("/proc/self/exe", "-test.list="+pattern)
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("listing the tests: %w", err)
	}
	return slices.DeleteFunc(strings.Fields(string(output)), func(name string) bool { return !strings.HasPrefix(name, "Test") }), nil
}

// summaryLine matches what a test binary prints about its run as a whole. Under go test -json such a line starts with ^V.
var summaryLine = regexp.MustCompile(`(?m)^\x16?(PASS|FAIL|testing: warning: no tests to run)\n`)

// runWorker runs one test in a copy of this process's mount namespace.
func runWorker(name, program string) (output string, passed bool) {
	// The later of two flags wins. Without its log of opened files, go test does not cache the result.
	args := slices.Concat(os.Args[1:], []string{"-test.run=^" + name + "$", "-test.testlogfile="})
	cmd := exec.Command("/proc/self/exe", args...)
	cmd.Args[0] = os.Args[0]
	cmd.Env = append(os.Environ(), programVar+"="+program)
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL}
	cmd.WaitDelay = outputTimeout

	printed, err := cmd.CombinedOutput()
	output = summaryLine.ReplaceAllString(string(printed), "")
	if err != nil {
		return output + fmt.Sprintf("%s: %v\n", name, err), false
	}
	if testing.Verbose() {
		cpu := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		output += fmt.Sprintf("cpu %.2fs %s\n", cpu.Seconds(), name)
	}
	return output, true
}
