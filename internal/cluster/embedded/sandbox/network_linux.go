package sandbox

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Network holds the namespaces that the containers of a pod share: a network that has only a loopback interface, a host
// name, and System V IPC.
type Network struct {
	namespaces []*os.File
}

// NewNetwork creates a Network. Its loopback interface has the given addresses in addition to 127.0.0.1.
func NewNetwork(hostname string, addresses ...netip.Addr) (*Network, error) {
	n := &Network{}
	err := runOnThrowawayThread(func() error {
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
			setUpLoopback(addresses),
			// Any user may listen on ports below 1024, as under containerd.
			os.WriteFile("/proc/sys/net/ipv4/ip_unprivileged_port_start", []byte("0"), 0))
	})
	if err != nil {
		n.Close()
		return nil, fmt.Errorf("make a network namespace: %w", err)
	}
	return n, nil
}

// setUpLoopback brings up the loopback interface of the calling thread's network, and adds the addresses to it.
func setUpLoopback(addresses []netip.Addr) error {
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
		// The netmask is set to /32. The default would make a whole /8 local, and
		// turn "network is unreachable" into a misleading "connection refused".
		err = errors.Join(
			alias.SetInet4Addr(address.AsSlice()),
			unix.IoctlIfreq(socket, unix.SIOCSIFADDR, alias),
			alias.SetInet4Addr(net.IPv4bcast.To4()),
			unix.IoctlIfreq(socket, unix.SIOCSIFNETMASK, alias))
		if err != nil {
			return err
		}
	}
	return nil
}

// Listen opens a TCP port inside the network.
func (n *Network) Listen(address netip.AddrPort) (l net.Listener, err error) {
	err = n.runInside(func() error {
		l, err = net.Listen("tcp4", address.String())
		return err
	})
	return l, err
}

// Dial connects to a TCP port inside the network.
func (n *Network) Dial(address netip.AddrPort) (c net.Conn, err error) {
	err = n.runInside(func() error {
		c, err = net.Dial("tcp4", address.String())
		return err
	})
	return c, err
}

// UnroutablePackets returns how many packets were to go to an address that the network does not have. Each attempt to
// connect to another host or to a DNS server counts as one. It returns 0 once the Network is closed.
func (n *Network) UnroutablePackets() int {
	var table []byte
	_ = n.runInside(func() (err error) { // After an error the table is empty.
		table, err = os.ReadFile("/proc/thread-self/net/snmp")
		return err
	})
	// The first line has the names of the counters of IPv4, and the second has their values.
	header, rest, _ := strings.Cut(string(table), "\n")
	column := slices.Index(strings.Fields(header), "OutNoRoutes")
	if column < 0 {
		return 0
	}
	count, _ := strconv.Atoi(strings.Fields(rest)[column])
	return count
}

// Close releases the namespaces. The kernel removes them once their last process and socket are gone.
func (n *Network) Close() {
	for _, f := range n.namespaces {
		_ = f.Close()
	}
}

// runInside calls do on a thread that has entered the Network's namespaces.
func (n *Network) runInside(do func() error) error {
	return runOnThrowawayThread(func() error {
		for _, f := range n.namespaces {
			raw, err := f.SyscallConn()
			if err != nil {
				return err
			}
			// During Control, a concurrent Close cannot free the descriptor's number for another file.
			var setnsErr error
			controlErr := raw.Control(func(fd uintptr) { setnsErr = unix.Setns(int(fd), 0) })
			if err := errors.Join(controlErr, setnsErr); err != nil {
				return fmt.Errorf("enter the pod's namespaces: %w", err)
			}
		}
		return do()
	})
}

// runOnThrowawayThread calls do on a locked thread, and never unlocks it. The Go runtime then discards the thread, so no
// other goroutine ever runs in the namespaces that do has entered.
func runOnThrowawayThread(do func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		result <- do()
	}()
	return <-result
}

// Forward accepts connections on l until l is closed. It copies data both ways between each and a new connection from
// dial.
func Forward(l net.Listener, dial func() (net.Conn, error)) {
	for {
		client, err := l.Accept()
		if err != nil {
			return
		}
		go func() {
			server, err := dial()
			if err != nil {
				_ = client.Close()
				return
			}
			Splice(client, server)
		}()
	}
}

// Splice copies data both ways between two connections until one of them ends, and then closes both.
func Splice(client, server net.Conn) {
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
	_ = client.Close()
}
