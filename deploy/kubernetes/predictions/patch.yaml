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
            - { name: FORESLIDE_PREDICT_ONLY, value: "true" }
            # To record: /var/lib/foreslide/recordings
            - { name: FORESLIDE_RECORD, value: "" }
            # To serve your own: /var/lib/foreslide/models/NAME.json
            - { name: FORESLIDE_MODEL, value: "" }
