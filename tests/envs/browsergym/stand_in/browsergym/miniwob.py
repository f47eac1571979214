import gymnasium

from browsergym import Form

for name in ("enter-text", "enter-word", "other"):
    gymnasium.register(f"browsergym/miniwob.{name}", Form, kwargs={"url": "file:///me/form.html"})
