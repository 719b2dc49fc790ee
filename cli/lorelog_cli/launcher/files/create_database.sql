-- For psql, as a superuser, with the variable `name`. Safe to repeat.
SELECT format(
    'CREATE DATABASE %I OWNER lorelog_owner TEMPLATE template0 ENCODING UTF8 '
    'LOCALE "C" LOCALE_PROVIDER builtin BUILTIN_LOCALE "C.UTF-8"',
    :'name'
)
WHERE :'name' NOT IN (SELECT datname FROM pg_database) \gexec

REVOKE ALL ON DATABASE :"name" FROM PUBLIC;
GRANT CONNECT, TEMPORARY ON DATABASE :"name" TO lorelog_writer;
GRANT CONNECT ON DATABASE :"name" TO lorelog_reader;

\connect :"name"
CREATE EXTENSION IF NOT EXISTS vector;
