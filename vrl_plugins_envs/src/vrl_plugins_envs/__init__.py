"""Benchmarks for vrl. Importing this package also registers them with Gymnasium."""

from gymnasium import register

for _name in ("MiniWoB", "WebShop", "ALFWorld", "HotPotQA"):
    register(
        f"vrl/{_name}-v0",
        entry_point=f"{__name__}.adapter:Adapter",
        kwargs={
            "benchmark": f"{__name__}.{_name.lower()}:{_name}",
            "in_memory": _name != "MiniWoB",
        },
        order_enforce=False,  # the adapter does that itself, after an episode's end too
        disable_env_checker=True,
    )
