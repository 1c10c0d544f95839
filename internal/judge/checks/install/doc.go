// Package install holds the checks of whether a release could be installed, could run its CronJobs, and could be uninstalled.
package install
