-- name: letters_at
select partition, "offset", kind, reason
from unnest($2::integer[], $3::bigint[]) wanted (partition, "offset") join dead_letters using (partition, "offset")
where source = (select id from sources where topic = $1 and not retired);
