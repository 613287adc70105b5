apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [tiles, predictions, ingress.yaml]
images:
  # Build the Dockerfile, push it to your registry, and name it here.
  - name: foreslide
    newName: registry.example.org/foreslide
