// Package names holds the checks of the names that a chart gives its objects.
package names
