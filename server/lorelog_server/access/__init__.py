"""The one authorised path: credential, rate limit, policy, audit."""
