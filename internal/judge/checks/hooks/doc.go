// Package hooks holds the checks of a chart's hooks: their annotations, what their pods need, and how they ran.
package hooks
