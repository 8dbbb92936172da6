# Runs 'hotwick agent' on every node. Set the image and the store's address.
# See docs/guide/profile-a-fleet.md.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: hotwick-agent
  labels:
    app.kubernetes.io/name: hotwick-agent
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: hotwick-agent
  template:
    metadata:
      labels:
        app.kubernetes.io/name: hotwick-agent
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
        kubernetes.io/arch: amd64
      tolerations:
        - operator: Exists
      containers:
        - name: agent
          image: hotwick:0.1.0
          args:
            - agent
            - --push=otlp=http://otel-collector:4318
            - --header-file=/etc/hotwick/headers
            - --label=host.name=$(NODE_NAME)
            - --label=k8s.node.name=$(NODE_NAME)
            - --metrics=[$(POD_IP)]:9464
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            - name: POD_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
          ports:
            - name: metrics
              containerPort: 9464
          readinessProbe:
            httpGet:
              path: /metrics
              port: metrics
          resources:
            requests:
              cpu: 20m
              memory: 128Mi
            # No CPU limit: a throttled agent loses samples.
            limits:
              memory: 1Gi
          securityContext:
            runAsUser: 0
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add:
                - BPF
                - PERFMON
                - SYS_PTRACE
                - DAC_READ_SEARCH
                - CHECKPOINT_RESTORE
                - SYSLOG
                # docs/guide/profile-a-fleet.md says where this one can go.
                - SYS_ADMIN
            seccompProfile:
              type: RuntimeDefault
            # The default profiles of these two forbid reading other containers' processes.
            appArmorProfile:
              type: Unconfined
            seLinuxOptions:
              type: spc_t
          volumeMounts:
            - name: headers
              mountPath: /etc/hotwick
              readOnly: true
      volumes:
        - name: headers
          secret:
            secretName: hotwick-agent
            defaultMode: 256 # 0400
