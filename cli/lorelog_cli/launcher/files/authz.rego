# Guards OPA's own API: decisions can be asked for, but policy and data cannot be changed.
package system.authz

default allow := false

allow if {
	input.method == "GET"
	input.path == ["health"]
}

allow if {
	input.method == "POST"
	array.slice(input.path, 0, 3) == ["v1", "data", "lorelog"]
}
