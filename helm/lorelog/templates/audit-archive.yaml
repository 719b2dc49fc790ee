{{- if .Values.auditArchive.existingClaim }}
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ include "lorelog.name" . }}-audit-archive
  labels:
    {{- include "lorelog.labels" . | nindent 4 }}
spec:
  schedule: {{ quote .Values.auditArchive.schedule }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      template:
        metadata:
          {{- include "lorelog.podMetadata" (list . "audit-archive") | nindent 10 }}
        spec:
          {{- include "lorelog.pod" . | nindent 10 }}
            - { name: archive, persistentVolumeClaim: { claimName: {{ quote .Values.auditArchive.existingClaim }} } }
          restartPolicy: Never
          containers:
            - name: lorelog
              {{- include "lorelog.image" . | nindent 14 }}
              args: [audit, archive, --json, --dir, /archive, --days, {{ toJson .Values.auditArchive.days | quote }}]
              env:
                {{- include "lorelog.ownerEnv" . | nindent 16 }}
              resources: {{ toJson .Values.auditArchive.resources }}
              volumeMounts:
                {{- include "lorelog.mounts" . | nindent 16 }}
                - { name: archive, mountPath: /archive }
{{- end }}
