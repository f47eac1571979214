"""A made-up run of any size, shaped like the paper's, for timing what reads a run.

Five conditions in six settings, T = 6, one environment with families and one without, and about
ten calls a trial, stored in the order in which concurrent work would leave them. The outcomes are
random draws and the texts come from a small pool, so its scores mean nothing.

    python -m benchmarks.generated_run 17000
"""

import contextlib
import functools
import itertools
import json
import random
import shutil
import sqlite3
import sys
from pathlib import Path

from benchmarks.figures import PEERS
from vrl_core import Case, Message, Reply, Request
from vrl_core.contract.codec import digest, encode
from vrl_core.protocol.records import Briefing, StepRecord, TrialResult
from vrl_core.runtime.run.prepared import prepare
from vrl_core.runtime.store.files import FILE
from vrl_core.runtime.store.records import TrialRecord, dumps
from vrl_core.runtime.store.requests import RequestTable
from vrl_core.runtime.store.writer import Store
from vrl_core.runtime.study.loading import load
from vrl_core.runtime.study.manifest import Entry

TRIALS = 6
RECOVERY = {"retry": 0.16, "reflexion": 0.19, "dc-cu": 0.15, "ace": 0.16, "vex2": 0.27}
WRITER_CALLS = {"retry": 0, "reflexion": 1, "dc-cu": 1, "ace": 2, "vex2": 1}
MODELS = ["small", "medium", "large"]
FAMILIES = 64
IN_FLIGHT = 128
WORDS = "the a button link box menu page form date red blue next submit search result price".split()  # noqa: SIM905
ARM_COLUMNS = "pair, condition, unfinished, first_success, session"
TRIAL_COLUMNS = (
    "pair, arm, trial, ending, reward, scores, steps, sent, invalid, turns, seconds, actions,"
    " verdicts, advice_chars, guidance_chars, unusable, error, detail, play_code, memory_code,"
    " session"
)
CALL_COLUMNS = (
    "pair, arm, trial, phase, role, position, model, request, started, bound_input, bound_output,"
    " bound_usd, stop_reason, reply, seconds, estimated, input_tokens, output_tokens,"
    " cached_tokens, cache_write_tokens, reasoning_tokens, cost_usd"
)


def generated_run(trials):
    """The folder of a run with at least this many trials. It is made on first use."""
    schema = (Path(sys.modules[Store.__module__].__file__).parent / "schema.sql").read_bytes()
    version = digest(schema + Path(__file__).read_bytes()).hex()[:8]
    folder = PEERS / "runs" / f"{trials}-{version}"
    if not folder.exists():
        partial = folder.with_name(f"{folder.name}-{random.getrandbits(32):x}")
        generate(partial, trials)
        with contextlib.suppress(OSError):  # another process got there first
            partial.rename(folder)
        shutil.rmtree(partial, ignore_errors=True)
    return folder


def generate(folder, trials):
    draw = random.Random(trials)
    study = prepare(load(_config())).record
    manifest, plays, total = [], [], 0
    for number in itertools.count():
        if total >= trials:
            break
        family = None if number % 7 == 6 else f"family-{number % FAMILIES:02}"
        environment, case = ("web", f"{family}/{number}") if family else ("shop", str(number))
        ease = random.Random(family or number).uniform(0.3, 1.3)
        for skill, model in enumerate(MODELS):
            manifest.append(Entry(environment, model, Case(case, family), 1, number, "doors"))
            solved = draw.random() < ease * (0.6 + 0.07 * skill)
            firsts = {c: 1 if solved else _recovery(draw, p * ease) for c, p in RECOVERY.items()}
            plays.append((len(manifest), environment, model, firsts))
            total += 1 + sum((first or TRIALS) - 1 for first in firsts.values())
    with Store(folder) as store:
        store.begin(study, manifest, {"python": sys.version.split()[0]})
        store.end(None)
    with contextlib.closing(sqlite3.connect(folder / FILE)) as db, db:
        db.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        filler = _Filler(db, study, draw)
        for start in range(0, len(plays), IN_FLIGHT):
            filler.add(plays[start : start + IN_FLIGHT])


def _config():
    model = {"plugin": "scripted", "price": {"input": 0.2, "output": 1.25}}
    return {
        "trials": TRIALS,
        "environments": {name: {"plugin": "doors", "steps": 15} for name in ("web", "shop")},
        "models": dict.fromkeys(MODELS, model),
        "conditions": {label: {} for label in RECOVERY},
    }


def _recovery(draw, rate):
    return next((t for t in range(2, TRIALS + 1) if draw.random() < rate * 0.85 ** (t - 2)), None)


class _Filler:
    def __init__(self, db, study, draw):
        self.db, self.study, self.draw = db, study, draw
        self.trial, self.call = functools.cache(self.trial), functools.cache(self.call)

    def add(self, plays):
        arms, trials, calls = [], [], []
        for pair, environment, model, firsts in plays:
            arms += [(pair, label, None, first, 1) for label, first in firsts.items()]
            shared = self.study.conditions["retry"].first[environment]
            played = [(shared, "retry", 1, firsts["retry"] == 1)]
            for label, first in firsts.items():
                played += [(label, label, t, t == first) for t in range(2, (first or TRIALS) + 1)]
            for arm, label, number, won in played:
                steps, row = self.trial(label, number, won, self.draw.randrange(24))
                trials.append((pair, arm, number, *row))
                made = [("memory", "writer", n) for n in range(WRITER_CALLS[label])]
                made += [("play", "actor", n) for n in range(steps)]
                for order, (phase, role, n) in enumerate(made):
                    rest = self.call(role, n, self.draw.randrange(200))
                    calls.append((number, order, (pair, arm, number, phase, role, n, model, *rest)))
        calls.sort(key=lambda call: call[:2])
        self.insert("arms", ARM_COLUMNS, arms)
        self.insert("trials", TRIAL_COLUMNS, trials)
        self.insert("calls", CALL_COLUMNS, [call[2] for call in calls])

    def insert(self, table, columns, rows):
        marks = ",".join("?" * len(rows[0]))
        self.db.executemany(f"INSERT INTO {table} ({columns}) VALUES ({marks})", rows)

    def blob(self, content):
        return self.db.execute("INSERT INTO blobs VALUES (NULL, ?)", (content,)).lastrowid

    def text(self, words):
        return " ".join(self.draw.choices(WORDS, k=words)).capitalize() + "."

    def trial(self, label, number, won, variant):
        draw = random.Random(variant)
        actions = [f"click {draw.randrange(6)}" for _ in range(draw.randint(3, 15))]
        steps = tuple(
            StepRecord(action, self.text(150), self.text(20), valid=draw.random() > 0.04, turn=turn)
            for turn, action in enumerate(actions, 1)
        )
        advice = "\n".join(self.text(60) for _ in range(WRITER_CALLS[label] * (number - 1)))
        ending, reward = ("success", 1.0) if won else ("ended", draw.randrange(4) / 4)
        played = TrialResult(
            number, self.text(15), self.text(150), steps, ending, reward, {}, len(steps)
        )
        count, seconds = len(steps), 1.3 * len(steps)
        record = TrialRecord(Briefing(advice, advice), played, seconds, WRITER_CALLS[label], count)
        counts = (count, count, sum(not step.valid for step in steps), count, seconds)
        memory = (len(advice), len(advice), 0, None)
        rest = (self.blob(dumps(record)), "code/code", "code", 1)
        return count, (ending, reward, "{}", *counts, json.dumps(actions), None, *memory, *rest)

    @functools.cached_property
    def messages(self):
        return [self.text(20 if n % 2 == 0 and n else 150) for n in range(32)]

    def call(self, role, position, variant):
        roles = ["system", *["user", "assistant"] * position, "user"]
        messages = tuple(map(Message, roles, self.messages))
        request = RequestTable(self.db).add(encode(Request(messages)), None).id
        read = (4000 if role == "writer" else 900 + 300 * position) + variant
        written = (400 if role == "writer" else 40) + variant // 4
        cached, cost = read // 2 * bool(position), (0.2 * read + 1.25 * written) / 1e6
        stop = {0: "empty", 1: "length"}.get(variant, "end")
        sent = (request, 1.8e9, 4 * read, 1024, 4 * cost)
        answer = (stop, self.blob(encode(Reply(self.messages[2])).decode()), 1.2, 0)
        return *sent, *answer, read, written, cached, 0, 0, cost


if __name__ == "__main__":
    print(generated_run(int(sys.argv[1])))
