"""The lorelog command, and the launcher of local servers."""
