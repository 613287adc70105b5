apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../replica]
nameSuffix: -predictions
labels:
  - pairs: { app.kubernetes.io/name: foreslide-predictions }
    includeSelectors: true
patches: [{ path: patch.yaml }]
