"""`vrl view` shows a run in the browser. It only ever reads the run.

The page is plain JavaScript modules, in `page/`, and starts at `main.js`. It asks for JSON, which
`overview`, `cases` and `trials` make. `routes` lists the addresses, and `server` serves them. With
`--save`, `saving` writes every answer to a file instead, with local names taken out.
"""
