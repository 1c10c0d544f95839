package diagnose

// The reasons of the Events with which a node of the embedded cluster says what it could not give a long-running pod. They
// are of the type Normal, since none is a fault of the pod.
const (
	// ReasonNoImage means that a controller is simulated, because its image could not be pulled. The message is the error.
	ReasonNoImage = "SimulatedWithoutImage"
	// ReasonNoNetwork means that the pod has just tried to reach an address other than its own and the API server's.
	ReasonNoNetwork = "NoNetwork"
	// ReasonNeedsRealCluster means that a container keeps crashing or does not turn ready, and that the embedded cluster
	// lacks something for it. The message is a clause that says what, such as "it tried to reach the network".
	ReasonNeedsRealCluster = "NeedsRealCluster"
)
