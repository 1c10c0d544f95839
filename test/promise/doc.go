// Package promise tests that a later release takes nothing away that programs rely on.
package promise
