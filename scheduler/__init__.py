"""Use cases that join the engine to the database, and the queue that runs them."""
