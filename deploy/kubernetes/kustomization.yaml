# The exporter as a sidecar of PostgreSQL. See docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - postgres.yaml
  - podmonitor.yaml
  - prometheusrule.yaml

patches:
  - path: sidecar.yaml

# You create these files, so that no example password can reach a cluster.
secretGenerator:
  - name: pg-queue-exporter
    files: [password=monitor.password]
  - name: postgres
    files: [password=postgres.password]

generatorOptions:
  # A new name for each new password would restart PostgreSQL. The exporter re-reads the file instead.
  disableNameSuffixHash: true

images:
  - name: pg-queue-exporter
    # Where you pushed the image that you built.
    newName: registry.example.com/pg-queue-exporter
    newTag: your-tag
