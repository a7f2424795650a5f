"""The built-in functions, by topic. `language/function_table.py` lists them and loads each on demand."""
