# The loader only checks that manifests exist.
