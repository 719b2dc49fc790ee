-- name: read
select reserved_prefixes from tenants where id = $1;

-- name: change
update tenants
set reserved_prefixes = array(select unnest(reserved_prefixes || $2::text[]) except select unnest($3::text[]) order by 1)
where id = $1;
