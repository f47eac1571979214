"""The OpenAI-compatible server behind `trial.endpoint` and `ctx.endpoint`.

`server` takes a request and finds the `handler` of its key. The handler has `chat`, `responses` or
`embeddings` turn the JSON into a `Request`, passes that to the key's `service`, and has the same
module turn the reply back into JSON. `stalls` and `lapses` notice two mistakes that would otherwise
hang a study or lose its calls in silence.
"""
