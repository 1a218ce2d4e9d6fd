"""The papers' studies. Every module or package here but `harness` is one.

A study defines `run(study)`. It may define `add_options(parser)`, and `SWEPT`: the options that
only choose among its cells, so that changing them keeps the cells already done.
"""
