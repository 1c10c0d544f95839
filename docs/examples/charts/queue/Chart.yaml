apiVersion: v2
name: queue
description: A StatefulSet whose PVC stays.
version: 1.0.0
