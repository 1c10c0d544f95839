package main

import (
	"os"
	"path/filepath"
)

// These are the charts that the benchmarks install.
const (
	// databaseChart has a StatefulSet, and a delete hook that removes its PVC.
	databaseChart = "bench/charts/database"
	// objectsChart has as many objects as its value "count" says.
	objectsChart = "bench/charts/objects"
	// largeChart has 3 MB of CRDs, 100 other objects and four hooks.
	largeChart = "bench/charts/large"
	// logChart has a hook that prints as many bytes as its value "bytes" says.
	logChart = "bench/charts/log"
)

// hookTemplate is the file of databaseChart that holds the delete hook and its RBAC objects.
const hookTemplate = "templates/cleanup.yaml"

// copyDatabaseChart copies databaseChart into the temporary folder, overwrites or adds the given files,
// and returns the path of the copy.
func (b *bench) copyDatabaseChart(name string, files map[string]string) (string, error) {
	dir := filepath.Join(b.dir, name)
	if err := os.CopyFS(dir, os.DirFS(databaseChart)); err != nil {
		return "", err
	}
	return dir, writeFiles(dir, files)
}

// writeFiles writes each text to its path relative to dir, and creates the folders on the way.
func writeFiles(dir string, files map[string]string) error {
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			return err
		}
	}
	return nil
}
