apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: foreslide
spec:
  tls:
    - hosts: [slides.example.org]
      secretName: foreslide-tls
  rules:
    - host: slides.example.org
      http:
        paths:
          - path: /v1/predict
            pathType: Prefix
            backend:
              service:
                name: foreslide-predictions
                port: { name: http }
          # The status says which model is served, and whether it records.
          - path: /v1/status
            pathType: Prefix
            backend:
              service:
                name: foreslide-predictions
                port: { name: http }
          - path: /
            pathType: Prefix
            backend:
              service:
                name: foreslide
                port: { name: http }
