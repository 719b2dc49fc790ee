"""The gateway through which devices follow a person's changes. PostgreSQL alone drives it."""
