package sandbox

import (
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// refused are the calls that reach what namespaces don't divide, or that would
// let a container make namespaces of its own.
var refused = []uint32{
	unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_SYSLOG, unix.SYS_BPF,
	unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_IO_URING_SETUP, unix.SYS_UNSHARE, unix.SYS_SETNS,
}

// architectures has, for each, its audit number and its calls of the chown family.
var architectures = map[string]struct {
	audit  uint32
	chowns []uint32
}{
	"amd64": {unix.AUDIT_ARCH_X86_64, []uint32{unix.SYS_FCHOWN, unix.SYS_FCHOWNAT, 92 /* chown */, 94 /* lchown */}},
	"arm64": {unix.AUDIT_ARCH_AARCH64, []uint32{unix.SYS_FCHOWN, unix.SYS_FCHOWNAT}},
}

func filterSyscalls() error {
	arch, ok := architectures[runtime.GOARCH]
	if !ok {
		return fmt.Errorf("only amd64 and arm64 are supported, not %s", runtime.GOARCH)
	}
	// Offsets in struct seccomp_data.
	const number, architecture, firstArgument = 0, 4, 16
	// Numbers from here on belong to the x32 ABI, a second door to the same calls.
	const x32 = 0x40000000

	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	skipUnless := func(test uint16, value uint32, skip uint8) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jf: skip}
	}
	answer := func(errno unix.Errno) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(errno)}
	}
	allow := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}

	program := []unix.SockFilter{
		load(architecture), {Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: arch.audit, Jt: 1}, answer(unix.ENOSYS),
		load(number), skipUnless(unix.BPF_JGE, x32, 1), answer(unix.ENOSYS),
		// A filter cannot read clone3's flags; C libraries fall back to clone.
		skipUnless(unix.BPF_JEQ, unix.SYS_CLONE3, 1), answer(unix.ENOSYS),
		skipUnless(unix.BPF_JEQ, unix.SYS_CLONE, 4),
		load(firstArgument), skipUnless(unix.BPF_JSET, unix.CLONE_NEWUSER, 1), answer(unix.EPERM), allow,
		// A virtual machine's sockets to its host ignore network namespaces.
		skipUnless(unix.BPF_JEQ, unix.SYS_SOCKET, 4),
		load(firstArgument), skipUnless(unix.BPF_JEQ, unix.AF_VSOCK, 1), answer(unix.EPERM), allow,
	}
	for _, call := range refused {
		program = append(program, skipUnless(unix.BPF_JEQ, call, 1), answer(unix.EPERM))
	}
	// The sandbox has one user, who owns everything. A chown to another would
	// fail here and not on a real node, so it succeeds and does nothing.
	for _, call := range arch.chowns {
		program = append(program, skipUnless(unix.BPF_JEQ, call, 1), answer(0))
	}
	program = append(program, allow)

	filter := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&filter))); errno != 0 {
		return errno
	}
	return nil
}
