"""The checks of `lorelog doctor`. Findings name tenants, tables and topics, and never a user or a memory."""
