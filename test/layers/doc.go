// Package layers tests that imports follow the way that data takes, as docs/architecture.md describes it.
package layers
