// Package released judges what the first release stored for the bundled scenarios.
package released
