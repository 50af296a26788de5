"""PL/pgSQL functions for a plain SQL client on PostgreSQL, generated from the macros in queries/.

A function gets its arguments long after Jinja has run. So each macro is rendered beforehand, over tables whose columns
have fixed names, once for each variant of a call: with a weight or without, and so on. A call picks its variant, fills
in its numbers and names, and writes only the first step, which gives the user's columns those fixed names.

holes.py        what stands in a query for a number or a name, and the macros that render with them
signatures.py   the functions' arguments and result columns
variants.py     the variants of a function, and the checks on its arguments
fragments.py    the small pieces of SQL that the first step is made of
installing.py   the script, from the files in sql/, and running it
"""
