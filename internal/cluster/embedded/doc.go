// Package embedded is a Kubernetes cluster of plain processes, which needs
// neither a container engine nor root.
//
// Start runs a second copy of the current program, the supervisor, and talks to
// it through net/rpc. An init function turns that copy into the supervisor, so
// a program or a test only has to import this package. etcd and the nodes run
// inside the supervisor, and every other process is its child. It is the first
// process of a PID namespace, so killing it ends the whole cluster.
//
// The subpackages do the work:
//
//   - binaries finds the Kubernetes programs.
//   - sandbox confines a process in Linux namespaces.
//   - controlplane runs etcd and the Kubernetes programs.
//   - images unpacks container images into the user's cache.
//   - node does a kubelet's work.
package embedded
