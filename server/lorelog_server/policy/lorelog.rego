# Who may do what. docs/access-control.md describes the input and the decision.
package lorelog

default decision := {"allow": false, "reason": "this credential may not do that"}

decision := {"allow": true, "person": view(person_types), "others": view(others_types)} if {
	input.caller.tenant == input.resource.tenant
	allowed
} else := {"allow": false, "reason": "name the user with `user_id`"} if {
	"agent" in input.caller.roles
	input.resource.user_id == null
	input.action in (history | knowledge)
}

allowed if {
	input.resource.user_id != null
	count(person_types) > 0
}

allowed if {
	input.resource.user_id == null
	count(others_types) > 0
}

# Actions

history := {"read", "aggregate", "search", "insights", "targets"}

knowledge := {"profile", "recall", "preferences", "facts", "habits", "documents", "traces", "changes"}

changing := {"write", "forget"}

unscoped := {"create_key", "dead_letters", "replay_dead_letters", "discard_dead_letters"}

# Action types. Each role adds to a set of them, in which `true` stands for all.

personal := {"message", "note", "profile", "preference", "preference_signal", "fact"}

view(types) := null if {
	count(types) == 0
} else := {"scopes": input.caller.scopes, "action_types": null} if {
	true in types
} else := {"scopes": input.caller.scopes, "action_types": types}

# What the caller may do with anyone's memory in the tenant

others_types contains true if {
	"admin" in input.caller.roles
	not beyond_scopes
}

# An admin who signs in through OIDC may be confined to some scopes, and these actions would reach past them.
beyond_scopes if {
	input.caller.scopes != null
	input.action in unscoped
}

others_types contains true if {
	"producer" in input.caller.roles
	input.action in {"write", "outcome"}
}

others_types contains "approval" if {
	"approver" in input.caller.roles
	input.action in history
}

# Each event of a batch names its user, so the call itself need not.
others_types contains type if {
	"agent" in input.caller.roles
	input.action in {"write", "outcome"}
	some type in personal
}

# What the caller may do with the memory of the person whom the call is about

acts_for_person if {
	"user" in input.caller.roles
	input.resource.own
}

acts_for_person if {
	"agent" in input.caller.roles
	input.resource.user_id != null
}

person_types contains type if some type in others_types

person_types contains true if {
	acts_for_person
	input.action in ((history | knowledge) | {"outcome"})
}

person_types contains type if {
	acts_for_person
	input.action in changing
	some type in personal
}

person_types contains true if {
	acts_for_person
	input.action == "identities"
	input.resource.own
}

person_types contains true if {
	"agent" in input.caller.roles
	input.action == "tokens"
}
