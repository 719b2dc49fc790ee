package lorelog_test

import data.lorelog

ask(roles, action, user_id, own) := decision if {
	decision := lorelog.decision with input as {
		"action": action,
		"caller": {"tenant": "bank_a", "roles": roles, "scopes": ["hr"]},
		"resource": {"tenant": "bank_a", "user_id": user_id, "own": own},
	}
}

everything := {"scopes": ["hr"], "action_types": null}

approvals := {"scopes": ["hr"], "action_types": {"approval"}}

personal := {"scopes": ["hr"], "action_types": lorelog.personal}

administration := {
	"link", "unlink", "export", "erase", "erase_tenant", "erasures", "audit", "status", "keys", "create_key",
	"revoke_key", "webhooks", "change_webhook", "dead_letters", "replay_dead_letters", "discard_dead_letters",
}

test_nothing_crosses_a_tenant if {
	every role in {"admin", "agent", "approver", "producer", "user"} {
		every action in ((lorelog.history | lorelog.knowledge) | lorelog.changing) | administration {
			lorelog.decision.allow == false with input as {
				"action": action,
				"caller": {"tenant": "bank_a", "roles": [role], "scopes": null},
				"resource": {"tenant": "bank_b", "user_id": "li_na", "own": true},
			}
		}
	}
}

test_no_input_no_access if lorelog.decision.allow == false with input as {}

test_unknown_roles_and_actions_get_nothing if {
	ask(["manager"], "read", "li_na", true).allow == false
	ask(["user", "agent", "approver", "producer"], "invented", "li_na", true).allow == false
}

test_a_user_reads_their_own_memory_alone if {
	every action in lorelog.history | lorelog.knowledge {
		ask(["user"], action, "li_na", true) == {"allow": true, "person": everything, "others": null}
		ask(["user"], action, "wang", false).allow == false
	}
}

test_an_agent_acts_for_the_named_user if {
	every action in lorelog.history | lorelog.knowledge {
		ask(["agent"], action, "li_na", false) == {"allow": true, "person": everything, "others": null}
		ask(["agent"], action, null, false) == {"allow": false, "reason": "name the user with `user_id`"}
	}
}

test_an_approver_reads_approvals_and_nothing_derived if {
	every action in lorelog.history {
		ask(["approver"], action, "wang", false).person == approvals
		ask(["approver"], action, null, false).others == approvals
	}
	every action in lorelog.knowledge | lorelog.changing {
		ask(["approver", "user"], action, "wang", false).allow == false
	}
}

test_an_approver_keeps_their_own_memory if {
	ask(["approver", "user"], "targets", "li_na", true) == {"allow": true, "person": everything, "others": approvals}
}

test_users_and_agents_change_only_personal_types if {
	every action in lorelog.changing {
		ask(["user"], action, "li_na", true) == {"allow": true, "person": personal, "others": null}
		ask(["agent"], action, "li_na", false).person == personal
	}
	ask(["agent"], "write", null, false).others == personal
}

test_a_producer_writes_and_reads_nothing if {
	ask(["producer"], "write", null, false).others == everything
	every action in (lorelog.history | lorelog.knowledge) | {"forget", "tokens"} {
		ask(["producer"], action, "li_na", false).allow == false
	}
}

test_administration_needs_an_admin if {
	every action in administration {
		every user_id in {"li_na", null} {
			lorelog.decision.allow with input as {
				"action": action,
				"caller": {"tenant": "bank_a", "roles": ["admin"], "scopes": null},
				"resource": {"tenant": "bank_a", "user_id": user_id, "own": false},
			}
		}
		ask(["user", "agent", "approver", "producer"], action, "li_na", true).allow == false
		ask(["user", "agent", "approver", "producer"], action, null, false).allow == false
	}
}

test_an_admin_cannot_reach_past_their_scopes if {
	ask(["admin", "user"], "read", "wang", false).person == everything
	every action in {"create_key", "dead_letters", "replay_dead_letters", "discard_dead_letters"} {
		ask(["admin", "user"], action, null, false).allow == false
	}
}

test_only_agents_and_admins_get_tokens if {
	ask(["agent"], "tokens", "li_na", false).person == everything
	ask(["user", "approver", "producer"], "tokens", "li_na", true).allow == false
}
