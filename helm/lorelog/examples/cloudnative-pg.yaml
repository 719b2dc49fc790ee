# Three instances, and Lorelog's three roles. Create the basic-auth Secrets lorelog-owner, lorelog-writer and
# lorelog-reader first. The URLs are then like postgresql://lorelog_writer:PASSWORD@memory-db-rw/lorelog.
apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata:
  name: memory-db
spec:
  instances: 3
  imageName: ghcr.io/cloudnative-pg/postgresql:18-standard-trixie
  storage: { size: 200Gi }
  postgresql:
    synchronous: { method: any, number: 1 } # so that a failover loses no commit
    parameters:
      max_connections: "400"
      max_wal_size: 8GB
      # Statements and error details can quote what users wrote.
      log_error_verbosity: terse
      log_min_error_statement: panic
  bootstrap:
    initdb:
      database: lorelog
      owner: lorelog_owner
      secret: { name: lorelog-owner }
  managed:
    roles:
      - { name: lorelog_writer, login: true, passwordSecret: { name: lorelog-writer } }
      - { name: lorelog_reader, login: true, passwordSecret: { name: lorelog-reader } }
