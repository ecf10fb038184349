"""One module for each kind of file. They run in parser processes, and their messages follow the file's name.

A deck or document module has `length(file)`, `layouts(file)` and, if it has pictures, `painter(file)`.
"""
