apiVersion: apps/v1
kind: Deployment
metadata:
  name: foreslide
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: foreslide }
  template:
    metadata:
      labels: { app.kubernetes.io/name: foreslide }
    spec:
      # Otherwise the Service sets FORESLIDE_PORT=tcp://..., which is one of our own variables.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: foreslide }
      containers:
        - name: foreslide
          image: foreslide:1.0.0
          env:
            - { name: FORESLIDE_PATHS, value: /slides }
            - { name: FORESLIDE_ALLOW_HOST, value: slides.example.org }
            - name: FORESLIDE_TOKEN
              valueFrom:
                secretKeyRef: { name: foreslide, key: token }
          ports:
            - { name: http, containerPort: 8000 }
          # A new pod compiles the filter before it is healthy.
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 90
          readinessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # Lets the ingress stop sending new connections before the old ones are closed.
            preStop:
              exec: { command: [sleep, "5"] }
          resources:
            requests: { cpu: "1", memory: 1Gi }
            limits: { cpu: "2", memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: slides, mountPath: /slides, readOnly: true }
            - { name: kernel, mountPath: /var/cache/foreslide }
            - { name: scratch, mountPath: /tmp }
      volumes:
        - name: slides
          persistentVolumeClaim: { claimName: slides, readOnly: true }
        - name: kernel
          emptyDir: { sizeLimit: 128Mi }
        - name: scratch
          emptyDir: { sizeLimit: 128Mi }
