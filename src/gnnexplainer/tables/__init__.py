"""From users' files to graphs. A reader gives a `Source`, and an `Encoding` turns its columns into numbers.

What is odd but usable, such as a column that is left out, is logged as a warning.
"""
