apiVersion: v1
kind: Service
metadata:
  name: {{ include "lorelog.name" . }}-api
  labels:
    {{- include "lorelog.labels" . | nindent 4 }}
    app.kubernetes.io/component: api
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "lorelog.selector" . | nindent 4 }}
    app.kubernetes.io/component: api
  ports:
    - { name: http, port: {{ .Values.service.port }}, targetPort: http }
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "lorelog.name" . }}-metrics
  labels:
    {{- include "lorelog.labels" . | nindent 4 }}
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  publishNotReadyAddresses: true # Metrics matter most during an outage.
  selector:
    {{- include "lorelog.selector" . | nindent 4 }}
  ports:
    - { name: metrics, port: 9400, targetPort: metrics }
