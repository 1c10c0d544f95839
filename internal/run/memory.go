package run

import (
	"fmt"
	"os"
	"strings"
)

// freeMemory returns the bytes that the machine, or the container, can still give. Only Linux
// has the embedded cluster, so elsewhere the 0 for files that are not there does no harm.
func freeMemory() int64 {
	number := func(file, after string) (n int64, ok bool) {
		text, _ := os.ReadFile(file)
		_, rest, _ := strings.Cut(string(text), after)
		_, err := fmt.Sscan(rest, &n)
		return n, err == nil
	}
	kilobytes, _ := number("/proc/meminfo", "MemAvailable:")
	free := kilobytes << 10
	for _, file := range []string{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"} {
		if limit, ok := number(file, ""); ok {
			free = min(free, limit)
		}
	}
	return free
}
