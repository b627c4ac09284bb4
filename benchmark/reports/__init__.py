"""Self-contained HTML pages, and the tables and pictures on them."""
