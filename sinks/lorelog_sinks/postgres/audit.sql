-- name: ensure_month
select ensure_audit_month($1);

-- name: append
insert into memory_audit_log (at, tenant, credential, roles, action, allowed, actor, uids, event_keys, item, count)
select $1, * from json_to_recordset($2::json) entry (
    tenant integer, credential text, roles text[], action text, allowed boolean, actor bigint, uids bigint[],
    event_keys uuid[], item text, count integer);

-- name: known_uids
select external_id, uid from users where tenant = $1 and external_id = any($2::text[]);

-- name: newest
select id, at, credential, roles,
       (select external_id from users where tenant = $1 and uid = log.actor),
       action,
       case when allowed then 'allowed' else 'refused' end,
       array(select external_id from users
             where tenant = $1 and uid = any(log.uids || array(select uid from locate_events(log.event_keys)))
             order by 1),
       item, count
from memory_audit_log log
where tenant = $1
  and at >= coalesce($11::timestamptz, '-infinity') and at < coalesce($12::timestamptz, 'infinity')
  and at <= coalesce($3::timestamptz, 'infinity') and ($3 is null or at < $3 or id < $4::bigint)
  and ($5::bigint[] is null or uids && $5 or exists (select from locate_events(event_keys) where uid = any($5)))
  and ($6::bigint[] is null or actor = any($6) or credential = $7::text)
  and ($8::text is null or credential = $8)
  and ($9::text is null or action = $9)
  and ($10::boolean is null or allowed = $10)
order by at desc, id desc limit $2;
