# An agent that sees a volume only through a sandboxfs sidecar. It needs Kubernetes 1.29 or
# later, and a namespace that admits privileged containers. docs/deploying.md explains it.
apiVersion: v1
kind: ConfigMap
metadata:
  name: sandboxfs-policy
data:
  policy.yaml: |
    rules:
      - path: "originals/**"
        deny: [change]
---
apiVersion: v1
kind: Pod
metadata:
  name: agent
spec:
  shareProcessNamespace: true # so that reasons reach the agent's processes
  automountServiceAccountToken: false # a token that may exec could enter the sidecar
  initContainers:
    - name: sandboxfs
      image: sandboxfs # built from the Containerfile, and pushed to your registry
      restartPolicy: Always # a sidecar: it starts before the agent, and ends after it
      args:
        - mount
        - --mkdir
        - --allow-other
        - --owner=1000:1000
        - --policy=/etc/sandboxfs/policy.yaml
        - --log=-
        - --label=pod=$(POD_NAME)
        - --listen=:9400
        - /data
        # Beneath the volume, since a container cannot start on a volume that is itself a dead mount.
        - /sandbox/work
      env:
        - name: POD_NAME
          valueFrom: {fieldRef: {fieldPath: metadata.name}}
      securityContext:
        privileged: true # Kubernetes allows Bidirectional to no other container
        runAsUser: 0
        readOnlyRootFilesystem: true
      ports:
        - {name: metrics, containerPort: 9400}
      startupProbe: # holds the agent back until the mount answers
        httpGet: {path: /readyz, port: 9400}
        periodSeconds: 1
        failureThreshold: 60
      readinessProbe:
        httpGet: {path: /readyz, port: 9400}
      resources:
        requests: {cpu: 100m, memory: 64Mi}
      volumeMounts:
        - {name: data, mountPath: /data}
        - {name: policy, mountPath: /etc/sandboxfs, readOnly: true}
        - {name: state, mountPath: /var/lib/sandboxfs}
        - {name: view, mountPath: /sandbox, mountPropagation: Bidirectional}
  containers:
    - name: agent
      image: busybox # yours
      command: [sleep, infinity]
      workingDir: /sandbox/work
      # The sidecar's /proc/PID/root leads to /data, and to the node's devices. Another user with
      # no capability cannot follow it. Give every container that you add the same.
      securityContext:
        runAsUser: 1000
        runAsGroup: 1000
        runAsNonRoot: true
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
        seccompProfile: {type: RuntimeDefault}
      volumeMounts:
        # Never data. Read-only, so that the agent cannot replace the mountpoint while the sidecar
        # restarts; the mount beneath it can still be written.
        - {name: view, mountPath: /sandbox, mountPropagation: HostToContainer, readOnly: true}
  volumes:
    - {name: data, emptyDir: {}} # yours, such as a persistentVolumeClaim
    - {name: policy, configMap: {name: sandboxfs-policy}}
    - {name: state, emptyDir: {}}
    - {name: view, emptyDir: {}}
