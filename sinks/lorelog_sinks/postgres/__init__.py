"""PostgreSQL, which is the truth. Each module keeps its statements in the `.sql` file of the same name."""
