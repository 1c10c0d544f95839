// Package embedded is a Kubernetes cluster of plain processes, which needs
// neither a container engine nor root.
//
// Start runs a second copy of the current program as the cluster's supervisor,
// so importing this package is all that a program, or a test, has to do. The
// supervisor holds etcd and the nodes, and everything else is its child. It is
// the first process of a PID namespace, so one signal ends the whole cluster.
//
//   - binaries finds the Kubernetes programs.
//   - sandbox confines a process in Linux namespaces.
//   - controlplane runs etcd and the Kubernetes programs.
//   - images unpacks container images into the user's cache.
//   - node does a kubelet's work.
//   - shell tells whether a script can do without its image.
package embedded
