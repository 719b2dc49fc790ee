{{- range $role, $own := .Values.roles }}
{{- $api := eq $role "api" }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "lorelog.name" $ }}-{{ $role }}
  labels:
    {{- include "lorelog.labels" $ | nindent 4 }}
    app.kubernetes.io/component: {{ $role }}
spec:
  {{- if not (and (eq $role "ingest") $.Values.autoscaling.enabled) }}
  replicas: {{ $own.replicas }}
  {{- end }}
  progressDeadlineSeconds: 1200 # A first start exports the embedding model.
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels:
      {{- include "lorelog.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $role }}
  template:
    metadata:
      {{- include "lorelog.podMetadata" (list $ $role) | nindent 6 }}
    spec:
      {{- include "lorelog.pod" $ | nindent 6 }}
        {{- if $api }}
        - { name: opa, emptyDir: {} }
        {{- with $.Values.opa.policyConfigMap }}
        - { name: own-policy, configMap: { name: {{ quote . }} } }
        {{- end }}
        {{- end }}
      terminationGracePeriodSeconds: 30
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "lorelog.selector" $ | nindent 14 }}
              app.kubernetes.io/component: {{ $role }}
      {{- if $api }}
      initContainers:
        - name: policy
          {{- include "lorelog.image" $ | nindent 10 }}
          command: [python, -m, lorelog_cli.launcher.opa, /opa{{ if $.Values.opa.policyConfigMap }}, /own-policy{{ end }}]
          resources: {{ toJson $.Values.opa.resources }}
          volumeMounts:
            - { name: opa, mountPath: /opa }
            {{- if $.Values.opa.policyConfigMap }}
            - { name: own-policy, mountPath: /own-policy, readOnly: true }
            {{- end }}
        # A sidecar, which starts before the API and stops after it. The API is not ready unless OPA answers.
        - name: opa
          restartPolicy: Always
          image: {{ quote $.Values.opa.image }}
          {{- include "lorelog.confined" $ | nindent 10 }}
          args:
            - run
            - --server
            - --skip-version-check
            - --authorization=basic
            - --log-level=error
            - --ignore=*_test.rego
            - --addr=127.0.0.1:8181
            - /opa/authz.rego
            - /opa/policy
          resources: {{ toJson $.Values.opa.resources }}
          volumeMounts:
            - { name: opa, mountPath: /opa, readOnly: true }
      {{- end }}
      containers:
        - name: lorelog
          {{- include "lorelog.image" $ | nindent 10 }}
          args: [run, {{ $role }}]
          env:
            {{- include "lorelog.env" $ | nindent 12 }}
            - { name: LORELOG_METRICS_PORT, value: "9400" }
            {{- if $api }}
            - { name: LORELOG_API_PORT, value: "8000" }
            - { name: LORELOG_API_URL, value: "http://127.0.0.1:8000" }
            - { name: LORELOG_OPA_URL, value: "http://127.0.0.1:8181" }
            {{- end }}
          ports:
            - { name: metrics, containerPort: 9400 }
            {{- if $api }}
            - { name: http, containerPort: 8000 }
            {{- end }}
          startupProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          # A store's outage makes a pod unready, and never restarts it.
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            periodSeconds: 5
            timeoutSeconds: 4
          {{- if $api }}
          lifecycle:
            preStop:
              exec: { command: [sleep, "5"] } # until the Service has stopped sending requests
          {{- end }}
          resources: {{ toJson $own.resources }}
          volumeMounts:
            {{- include "lorelog.mounts" $ | nindent 12 }}
{{- end }}
