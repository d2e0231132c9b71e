# Runs `fp8bench bringup` once on one node, and leaves NODE.json for `fleet` on a volume that all nodes share.
# bringup.sh makes one for each GPU node, and fills in the lines marked "filled".
apiVersion: batch/v1
kind: Job
metadata:
  generateName: fp8bench-bringup-
  labels:
    app.kubernetes.io/name: fp8bench
spec:
  backoffLimit: 0 # a FAIL is a result, which a retry would overwrite
  # This also ends the wait for a node whose GPUs are taken.
  activeDeadlineSeconds: 1875 # filled
  ttlSecondsAfterFinished: 86400
  template:
    metadata:
      labels:
        app.kubernetes.io/name: fp8bench
    spec:
      restartPolicy: Never
      runtimeClassName: null # filled
      automountServiceAccountToken: false
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchFields:
                  - key: metadata.name
                    operator: In
                    values: ["gpu001"] # filled
      tolerations:
        - operator: Exists # a node that awaits acceptance is often cordoned
          effect: NoSchedule
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532 # NFS may ignore this; then let that user write to the volume
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: bringup
          image: "fp8bench" # filled
          args:
            - bringup
            - --node=$(NODE_NAME)
            - --duration=60s # filled
            - --output=/reports/$(NODE_NAME).json
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          resources:
            limits:
              nvidia.com/gpu: 8 # filled
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: reports
              mountPath: /reports
              subPath: "first" # filled
      volumes:
        - name: reports
          persistentVolumeClaim:
            claimName: "fp8bench-reports" # filled
