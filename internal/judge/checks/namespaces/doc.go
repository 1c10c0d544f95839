// Package namespaces holds the checks of the namespaces that a chart's objects go to and refer to.
package namespaces
