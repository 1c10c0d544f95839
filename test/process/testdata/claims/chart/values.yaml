accessMode: ReadWriteOnce
volumeMode: Filesystem
mounted: false
waitsForPod: false
