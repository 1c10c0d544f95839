package sandbox

import (
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// refusedSyscalls fail with EPERM in a container. They reach parts of the kernel
// that namespaces do not isolate, or let a container create or enter namespaces.
var refusedSyscalls = []uint32{
	unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_SYSLOG, unix.SYS_BPF,
	unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_IO_URING_SETUP, unix.SYS_UNSHARE, unix.SYS_SETNS,
}

// architecture holds the parts of the seccomp filter that depend on the processor.
type architecture struct {
	// auditArch is the number by which seccomp names the architecture.
	auditArch uint32
	// chownSyscalls are the system calls that change a file's owner.
	chownSyscalls []uint32
}

// architectures has the supported architectures, by GOARCH.
var architectures = map[string]architecture{
	"amd64": {unix.AUDIT_ARCH_X86_64, []uint32{unix.SYS_FCHOWN, unix.SYS_FCHOWNAT, 92 /* chown */, 94 /* lchown */}},
	"arm64": {unix.AUDIT_ARCH_AARCH64, []uint32{unix.SYS_FCHOWN, unix.SYS_FCHOWNAT}},
}

// These are the offsets of fields in the kernel's struct seccomp_data, which describes a system call to the filter.
const (
	numberOffset        = 0
	architectureOffset  = 4
	firstArgumentOffset = 16
)

// firstX32Syscall is where the numbers of the x32 ABI begin. They reach the same system calls under other numbers.
const firstX32Syscall = 0x40000000

// installSeccompFilter restricts the system calls of the calling thread, and of all that it executes or starts.
func installSeccompFilter() error {
	arch, ok := architectures[runtime.GOARCH]
	if !ok {
		return fmt.Errorf("only amd64 and arm64 are supported, not %s", runtime.GOARCH)
	}
	program := seccompProgram(arch)
	filter := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&filter)))
	if errno != 0 {
		return errno
	}
	return nil
}

// seccompProgram returns the filter as a classic BPF program. The kernel runs it from the top for each system call.
func seccompProgram(arch architecture) []unix.SockFilter {
	program := []unix.SockFilter{
		// Refuse the system calls of another architecture or ABI, whose numbers the rules below do not know.
		load(architectureOffset),
		skipIf(unix.BPF_JEQ, arch.auditArch, 1),
		returnErrno(unix.ENOSYS),
		load(numberOffset),
		skipUnless(unix.BPF_JGE, firstX32Syscall, 1),
		returnErrno(unix.ENOSYS),

		// Refuse clone3, because a filter cannot read its flags. C libraries then fall back to clone.
		skipUnless(unix.BPF_JEQ, unix.SYS_CLONE3, 1),
		returnErrno(unix.ENOSYS),

		// Allow clone, unless it creates a user namespace.
		skipUnless(unix.BPF_JEQ, unix.SYS_CLONE, 4),
		load(firstArgumentOffset),
		skipUnless(unix.BPF_JSET, unix.CLONE_NEWUSER, 1),
		returnErrno(unix.EPERM),
		allow(),

		// Allow socket, except for vsock. That connects a virtual machine to its host, and ignores network namespaces.
		skipUnless(unix.BPF_JEQ, unix.SYS_SOCKET, 4),
		load(firstArgumentOffset),
		skipUnless(unix.BPF_JEQ, unix.AF_VSOCK, 1),
		returnErrno(unix.EPERM),
		allow(),
	}
	for _, number := range refusedSyscalls {
		program = append(program, skipUnless(unix.BPF_JEQ, number, 1), returnErrno(unix.EPERM))
	}
	// A container has one user, who owns everything. A chown to another user would fail
	// here although it works on a real node, so every chown succeeds and does nothing.
	for _, number := range arch.chownSyscalls {
		program = append(program, skipUnless(unix.BPF_JEQ, number, 1), returnErrno(0))
	}
	return append(program, allow())
}

// load reads the field at an offset in seccomp_data. The following comparisons use its value.
func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

// skipIf skips the next count instructions if the comparison of the loaded field with value is true.
func skipIf(comparison uint16, value uint32, count uint8) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | comparison | unix.BPF_K, K: value, Jt: count}
}

// skipUnless skips the next count instructions if the comparison of the loaded field with value is false.
func skipUnless(comparison uint16, value uint32, count uint8) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | comparison | unix.BPF_K, K: value, Jf: count}
}

// returnErrno makes the system call return errno without being executed. With 0, it appears to succeed.
func returnErrno(errno unix.Errno) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(errno)}
}

// allow lets the kernel execute the system call.
func allow() unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}
}
