"""Time and memory of every command and public function, on small, usual and large inputs.

Each part takes an empty folder and a size from 0 to 2, and yields a label and a cell for each row.
"""
