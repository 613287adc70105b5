# The page, tiles and annotations.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: foreslide
spec:
  template:
    spec:
      containers:
        - name: foreslide
          env:
            - { name: FORESLIDE_TILES_ONLY, value: "true" }
            - { name: FORESLIDE_PATHS, value: /slides }
          volumeMounts:
            - { name: slides, mountPath: /slides, readOnly: true }
      volumes:
        - name: slides
          persistentVolumeClaim: { claimName: slides, readOnly: true }
