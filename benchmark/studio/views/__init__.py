"""The page and its panels. Each has a `sync` that makes it show the session as it is now."""
