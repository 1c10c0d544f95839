// Package manual runs the commands that the manual shows, and checks its links.
package manual
