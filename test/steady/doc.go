// Package steady tests that a verdict does not depend on timing. "make test-steady" runs it.
package steady
