// Package leftovers holds the checks of what an uninstall leaves behind, and of what it removes or changes
// that is not the release's.
package leftovers
