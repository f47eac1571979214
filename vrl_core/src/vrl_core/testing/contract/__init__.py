"""Checks of a plugin against its contract. Each is named after the property that it tests."""

import asyncio
import traceback
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

import attrs

from vrl_core.contract.errors import ConfigError, Halt, Outage, suggest
from vrl_core.protocol.faults import Interrupted
from vrl_core.protocol.threads import call_now
from vrl_core.runtime.plugins.configured import Configured
from vrl_core.runtime.plugins.options import at
from vrl_core.runtime.plugins.registry import KINDS, find
from vrl_core.runtime.plugins.secrets import Secrets
from vrl_core.testing.contract import actors, environments, memories, models, shared, updates
from vrl_core.testing.contract.shared import Broken, Check, NotShown

CHECKS: dict[str, list[Check]] = {
    "environment": environments.CHECKS,
    "actor": actors.CHECKS,
    "update": updates.CHECKS,
    "scheduler": updates.CHECKS,
    "memory": memories.CHECKS,
    "model": models.CHECKS,
}
CHECK_SECONDS = 300


@attrs.frozen
class Result:
    name: str
    status: Literal["ok", "skipped", "FAILED"]
    detail: str = ""


def configured(kind: str, plugin: str | type[Any], options: Mapping[str, Any]) -> Configured[Any]:
    """Find a plugin by its name or its class, and give it its options."""
    if kind not in KINDS:
        raise ConfigError(f"there is no kind {kind!r}. {suggest(kind, KINDS)}")
    found = find(kind, plugin)
    with at(f"{kind} {found.name}"):
        made = Configured.of(found, options, Path())
        made.ready()
    return made


def results(plugin: Configured[Any]) -> Iterator[Result]:
    """Run each check of the plugin's kind, and yield its result with any keys redacted."""
    secrets = Secrets(getattr(plugin.make(), "secrets", ()))
    for check in [shared.fits_its_spec, *CHECKS[plugin.plugin.kind]]:
        result = call_now(_result, check, plugin)
        yield attrs.evolve(result, detail=secrets.redact(result.detail))


async def _result(check: Check, plugin: Configured[Any]) -> Result:
    name = check.__name__
    try:
        async with asyncio.timeout(CHECK_SECONDS):
            await check(plugin)
    except NotShown as why:
        return Result(name, "skipped", str(why))
    except (Broken, Interrupted, Halt, Outage) as fault:
        return Result(name, "FAILED", str(fault))
    except TimeoutError:
        return Result(name, "FAILED", f"it did not finish within {CHECK_SECONDS} s.")
    except ConfigError:
        raise
    except Exception:
        return Result(name, "FAILED", f"it raised an exception.\n{traceback.format_exc()}")
    return Result(name, "ok")
