"""Registers the core's own commands, through the hook that any plugin can use.

Each command imports its machinery only when it runs, so that the others start quickly.
"""

import click

from vrl_core.contract.hooks import hookimpl
from vrl_core.tools.check.command import command as check
from vrl_core.tools.data.command import command as data
from vrl_core.tools.doctor.command import command as doctor
from vrl_core.tools.export.command import command as export
from vrl_core.tools.new.command import command as new
from vrl_core.tools.plan.command import command as plan
from vrl_core.tools.plugins.command import command as plugins
from vrl_core.tools.report.command import command as report
from vrl_core.tools.run.command import command as run
from vrl_core.tools.show.command import command as show
from vrl_core.tools.upgrade.command import command as upgrade
from vrl_core.tools.verify.command import command as verify
from vrl_core.tools.view.command import command as view


@hookimpl
def vrl_commands() -> dict[str, click.Command]:
    commands = [
        check,
        data,
        doctor,
        export,
        new,
        plan,
        plugins,
        report,
        run,
        show,
        upgrade,
        verify,
        view,
    ]
    return {str(command.name): command for command in commands}
