// Package child runs programs that must end with this process, even if it is killed.
package child
