# One shard on Kubernetes. See docs/fleets.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - shard.yaml

# Editing the config renames the ConfigMap, which restarts the exporter.
configMapGenerator:
  - name: exporter-a
    files: [exporter.yml]

# You create these files. The exporter re-reads them at each connect, so the name stays.
secretGenerator:
  - name: exporter-a
    files: [billing.dsn, orders.dsn]
    options:
      disableNameSuffixHash: true

images:
  - name: pg-queue-exporter
    # Where you pushed the image that you built.
    newName: registry.example.com/pg-queue-exporter
    newTag: your-tag
