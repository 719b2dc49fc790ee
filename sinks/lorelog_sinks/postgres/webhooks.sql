-- name: lock_tenant
select from tenants where id = $1 for no key update;

-- name: create
with made as (
    insert into webhooks (id, tenant, name, url, format, secret, types, statuses, scopes, action_types, per_minute)
    values ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) returning *
)
select made.*, pg_notify('lorelog_webhooks', '') from made;

-- name: list
select * from webhooks where tenant = $1 order by created_at;

-- name: delete
with gone as (delete from webhooks where tenant = $1 and id = $2 returning *)
select gone.*, pg_notify('lorelog_webhooks', '') from gone;

-- name: tenants
select name from tenants where id in (select tenant from webhooks);

-- name: all
select w.*, exists (select from webhook_deliveries where webhook = w.id and state = 'pending') as busy from webhooks w;

-- name: pause
update webhooks set paused_until = $2 where id = $1;
