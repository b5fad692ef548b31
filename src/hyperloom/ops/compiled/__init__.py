"""Products, dropout and losses on the CPU, compiled by Numba and run many to a call.

`program` is the way in. It records steps, `stages` turns them into tables, and `steps` runs those.
The inner loops, in `products` and `losses`, are written with `vectors`. Numba's cache does not
notice a change in those three files, so change steps.py too.
"""
