package sandbox

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// Network is what the containers of a pod share: a loopback interface with no
// way out, a host name, and System V IPC.
type Network struct {
	namespaces []*os.File
}

// NewNetwork makes a network whose loopback interface also has addresses.
func NewNetwork(hostname string, addresses ...netip.Addr) (*Network, error) {
	n := &Network{}
	err := onOwnThread(func() error {
		if err := unix.Unshare(unix.CLONE_NEWNET | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC); err != nil {
			return err
		}
		for _, kind := range []string{"net", "uts", "ipc"} {
			f, err := os.Open("/proc/thread-self/ns/" + kind)
			if err != nil {
				return err
			}
			n.namespaces = append(n.namespaces, f)
		}
		return errors.Join(
			unix.Sethostname([]byte(hostname)),
			raiseLoopback(addresses),
			// As containerd does.
			os.WriteFile("/proc/sys/net/ipv4/ip_unprivileged_port_start", []byte("0"), 0))
	})
	if err != nil {
		n.Close()
		return nil, fmt.Errorf("make a network namespace: %w", err)
	}
	return n, nil
}

func raiseLoopback(addresses []netip.Addr) error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(socket) }()
	lo, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	lo.SetUint16(unix.IFF_UP)
	if err := unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, lo); err != nil {
		return err
	}
	for i, address := range addresses {
		alias, err := unix.NewIfreq(fmt.Sprintf("lo:%d", i))
		if err != nil {
			return err
		}
		// The default mask would make a whole /8 local, and turn "network is
		// unreachable" into a misleading "connection refused".
		err = errors.Join(
			alias.SetInet4Addr(address.AsSlice()), unix.IoctlIfreq(socket, unix.SIOCSIFADDR, alias),
			alias.SetInet4Addr(net.IPv4bcast.To4()), unix.IoctlIfreq(socket, unix.SIOCSIFNETMASK, alias))
		if err != nil {
			return err
		}
	}
	return nil
}

// Listen opens a TCP port inside the network.
func (n *Network) Listen(address netip.AddrPort) (l net.Listener, err error) {
	err = n.inside(func() error {
		l, err = net.Listen("tcp4", address.String())
		return err
	})
	return l, err
}

// Dial connects to a TCP port inside the network.
func (n *Network) Dial(address netip.AddrPort) (c net.Conn, err error) {
	err = n.inside(func() error {
		c, err = net.Dial("tcp4", address.String())
		return err
	})
	return c, err
}

// Close lets the network vanish with its last process and socket.
func (n *Network) Close() {
	for _, f := range n.namespaces {
		_ = f.Close()
	}
}

func (n *Network) inside(do func() error) error {
	return onOwnThread(func() error {
		for _, f := range n.namespaces {
			// Control keeps a concurrent Close from freeing the number for another file.
			raw, err := f.SyscallConn()
			if err != nil {
				return err
			}
			if closed := raw.Control(func(fd uintptr) { err = unix.Setns(int(fd), 0) }); closed != nil || err != nil {
				return fmt.Errorf("enter the pod's namespaces: %w", errors.Join(closed, err))
			}
		}
		return do()
	})
}

// onOwnThread never unlocks the thread, so the runtime discards it together
// with whatever namespaces do moved it into.
func onOwnThread(do func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		result <- do()
	}()
	return <-result
}

// Forward joins each connection to l with one from dial, until l is closed.
func Forward(l net.Listener, dial func() (net.Conn, error)) {
	for {
		client, err := l.Accept()
		if err != nil {
			return
		}
		go func() {
			defer func() { _ = client.Close() }()
			server, err := dial()
			if err != nil {
				return
			}
			go func() {
				_, _ = io.Copy(server, client)
				_ = server.Close()
			}()
			_, _ = io.Copy(client, server)
		}()
	}
}
