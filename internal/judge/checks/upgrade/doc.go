// Package upgrade holds the checks of what happens when a chart is applied a second time: in an upgrade, or in a new install.
package upgrade
