-- For psql, as a superuser. Safe to repeat. Passwords come from the environment, to stay off command lines.
\getenv owner_password OWNER_PASSWORD
\getenv writer_password WRITER_PASSWORD
\getenv reader_password READER_PASSWORD

SELECT format('CREATE ROLE %I LOGIN PASSWORD %L', name, password)
FROM (VALUES
    ('lorelog_owner', :'owner_password'),
    ('lorelog_writer', :'writer_password'),
    ('lorelog_reader', :'reader_password')
) AS wanted (name, password)
WHERE name NOT IN (SELECT rolname FROM pg_roles) \gexec
