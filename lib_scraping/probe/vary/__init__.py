"""Finds the samples of one entry. Start reading at `tasks.vary`.

`reading` makes the catalog's call changeable, and `improve` makes it a better test. `explore` tries
the `changes` one at a time, `pairs` combines those that work, and `large` adds large inputs. `runs`
tells what a variant reaches, `kinds` what inputs it has, and `evidence` whether that is new.
"""
