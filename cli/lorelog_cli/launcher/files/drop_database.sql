-- For psql, as a superuser, with the variable `name`.
DROP DATABASE IF EXISTS :"name" WITH (FORCE);
