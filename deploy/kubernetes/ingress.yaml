apiVersion: v1
kind: Service
metadata:
  name: foreslide
spec:
  selector: { app.kubernetes.io/name: foreslide }
  ports:
    - { name: http, port: 80, targetPort: http }
---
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
          - path: /
            pathType: Prefix
            backend:
              service:
                name: foreslide
                port: { name: http }
