package pool

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/lifecycle/lifecycle/internal/cluster"
)

const (
	// clusterMemory is the most that an embedded cluster and its lifecycles were measured to take.
	clusterMemory = 1 << 30
	// lifecyclesPerCore is how many lifecycles keep a core busy where pods are simulated. A lifecycle mostly waits.
	lifecyclesPerCore = 6
)

// DefaultParallel is the most lifecycles that run at once unless the user says otherwise.
func DefaultParallel() int { return lifecyclesPerCore * runtime.GOMAXPROCS(0) }

// limits bound how many lifecycles run at once, and how many clusters there may be.
type limits struct{ lifecycles, clusters int }

// limitsFor chooses the limits from the type of cluster, the user's options and the machine.
func limitsFor(info cluster.Info, options Options, cores int, freeBytes int64) limits {
	switch {
	case info.Simulates:
		lifecycles := cmp.Or(options.Parallel, lifecyclesPerCore*cores)
		if options.Cluster.Keep {
			return limits{lifecycles, 1}
		}
		fitInMemory := int(freeBytes / 2 / clusterMemory)
		return limits{lifecycles, max(1, min(lifecycles, cores+1, fitInMemory))}
	case info.Type == cluster.Existing: // other people depend on it
		return limits{cmp.Or(options.Parallel, 1), 1}
	}
	return limits{cmp.Or(options.Parallel, cores), 1}
}

// freeMemory returns how many bytes the machine, or the container that we run in, can still give.
// It returns 0 on other systems than Linux, which have no embedded cluster anyway.
func freeMemory() int64 {
	kilobytes, _ := numberIn("/proc/meminfo", "MemAvailable:")
	free := kilobytes << 10
	for _, file := range []string{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"} {
		if limit, ok := numberIn(file, ""); ok {
			free = min(free, limit)
		}
	}
	return free
}

// numberIn returns the number that follows a label in a file.
func numberIn(file, label string) (number int64, ok bool) {
	text, _ := os.ReadFile(file) // a file that cannot be read has no number
	_, after, _ := strings.Cut(string(text), label)
	_, err := fmt.Sscan(after, &number)
	return number, err == nil
}
