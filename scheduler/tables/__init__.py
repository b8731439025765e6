"""The one reader of tables: CSV, text and xlsx files in, typed rows out."""
