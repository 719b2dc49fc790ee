-- A person's newest notes, messages or statements, without a walk through their business actions, which skip it.
create index on user_actions (uid, action_type, occurred_at)
where action_type in ('fact', 'message', 'note', 'preference', 'preference_signal', 'profile');

-- It also serves all that these two did, for profiles and for preferences and facts.
drop index user_actions_uid_occurred_at_idx1, user_actions_uid_seq_idx2;
