-- name: letters
select count(*) filter (where kind = 'conflict'), (array_agg(reason order by id desc) filter (where kind <> 'conflict'))[1]
from dead_letters where event_key = $1 and ($2::bytea[] is null or owner = any($2));
