"""The story that `lorelog demo` tells."""
