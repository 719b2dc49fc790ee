-- name: prepare
-- `at time zone` would read a zone such as CET as an abbreviation, without summer time.
select set_config('timezone', $1, true), set_config('work_mem', '64MB', true),
       set_config('plan_cache_mode', 'force_custom_plan', true);

-- name: period_key
to_char(g.value, 'YYYY-MM-DD')

-- name: user_key
(select external_id from users where users.tenant = (select current_tenant()) and users.uid = g.value)
