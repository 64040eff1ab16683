"""Listening tests in the browser: building a study, serving it, and exporting its responses.

`music` and `sounds` each turn a `definition` into a `study`, through `building`. `server` and
`app` give each participant a `session` on its `database`, for the pages in `static`. `results`
reads the responses back.
"""
