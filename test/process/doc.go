// Package process tests the built program from outside: signals, kills and runs side by side.
package process
