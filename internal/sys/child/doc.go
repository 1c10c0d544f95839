// Package child runs the programs that must not outlive a killed run.
package child
