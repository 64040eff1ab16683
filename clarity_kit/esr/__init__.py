"""Environmental sound recognition (ESR) under competing speech, after Johnson and Healy (2026).

The modules here lead from recordings to waveforms: `clips` reads sounds and sentences, `mixing`
adds one to the other, and `stimuli` lists mixtures and renders them with any of `bands` removed.

Each command then has a package, whose `workflow` is the place to start reading: `task`, `model`
(`esr train`), `entry` (`esr run`), `scoring` and `study`. They share `listeners`, `measures` and
`pages`.
"""
