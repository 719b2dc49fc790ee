{{- if .Values.migration.enabled }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "lorelog.name" . }}-migrate
  labels:
    {{- include "lorelog.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 3
  template:
    metadata:
      {{- include "lorelog.podMetadata" (list . "migrate") | nindent 6 }}
    spec:
      {{- include "lorelog.pod" . | nindent 6 }}
      restartPolicy: Never
      containers:
        - name: lorelog
          {{- include "lorelog.image" . | nindent 10 }}
          args: [migrate]
          env:
            {{- include "lorelog.ownerEnv" . | nindent 12 }}
          resources: {{ toJson .Values.migration.resources }}
          volumeMounts:
            {{- include "lorelog.mounts" . | nindent 12 }}
{{- end }}
