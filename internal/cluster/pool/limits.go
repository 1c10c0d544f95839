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
	// clusterMemory is the peak memory, in bytes, that was measured for an embedded cluster and its lifecycles.
	clusterMemory = 1 << 30
	// lifecyclesPerCore is how many lifecycles it takes to keep one CPU core busy on a cluster that simulates pods. A
	// lifecycle spends most of its time waiting.
	lifecyclesPerCore = 6
)

// DefaultParallel returns the highest number of lifecycles that run at once if --parallel is not given.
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
	case info.Type == cluster.Existing: // Other people use this cluster, so the load on it is kept low.
		return limits{cmp.Or(options.Parallel, 1), 1}
	}
	return limits{cmp.Or(options.Parallel, cores), 1}
}

// freeMemory returns the machine's available memory in bytes, or the memory limit of this process's container if that is lower.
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
