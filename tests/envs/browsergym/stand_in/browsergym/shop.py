import gymnasium

from browsergym import Form

gymnasium.register("browsergym/shop.1", Form, kwargs={"url": "http://shop.test:7770/form"})
