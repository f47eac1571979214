"""Runs a scripted solver, which is given the task's text and the observations and nothing else."""

import re
from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder, tostring

import attrs

SOLVERS = {}
_VOID = {"input", "br", "img", "hr"}


def solves(*families):
    """Register a generator of actions. It reads `page`, and errs on purpose if `page.wrong`."""

    def register(solver):
        SOLVERS.update(dict.fromkeys(families, solver))
        return solver

    return register


class _Parser(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tree = TreeBuilder()
        self.feed(f"<body>{html}</body>")

    def handle_starttag(self, tag, attributes):
        self.tree.start(tag, dict(attributes))
        if tag in _VOID:
            self.tree.end(tag)

    def handle_endtag(self, tag):
        self.tree.end(tag)

    def handle_data(self, data):
        self.tree.data(data)


class Page:
    def __init__(self, task, observation, wrong=False):
        self.task, self.wrong = task, wrong
        self.see(observation)

    def see(self, observation):
        self.root = _Parser(observation).tree.close()

    def said(self, pattern):
        groups = re.search(pattern, self.task).groups()
        return groups[0] if len(groups) == 1 else groups

    def all(self, selector, within=None):
        """The elements that match a list of `tag`, `.class` or `#id`, outside the task's text."""
        query = self.root.find(".//*[@id='query']")
        skipped = set(query.iter()) if query is not None and within is None else ()
        return [
            element
            for element in (self.root if within is None else within).iter()
            if element not in skipped and _names(element) & set(selector.split(","))
        ]

    def one(self, selector, within=None):
        found = self.all(selector, within)
        assert found, f"no {selector} in:\n{tostring(self.root, encoding='unicode')}"
        return found[0]

    def labelled(self, selector, label):
        return [each for each in self.all(selector) if text(each) == label]

    def pick(self, selector, fits):
        """The first element that fits or, to be wrong, the first that does not."""
        return next(each for each in self.all(selector) if bool(fits(each)) != self.wrong)

    def spoil(self, answer):
        return f"{answer}9x" if self.wrong else str(answer)

    def do(self, name, element):
        place = list(self.root.iter(element.tag)).index(element) + 1
        return f'{name}("(//{element.tag})[{place}]")'

    def click(self, element):
        return self.do("click_xpath", self.one(element) if isinstance(element, str) else element)

    def fill(self, element, words):
        yield self.click(element)
        yield f"type({str(words)!r})"

    def submit(self):
        return self.click(self.all("button")[-1])


def _names(element):
    classes = (f".{name}" for name in element.get("class", "").split())
    return {element.tag, f"#{element.get('id')}", *classes}


def text(element):
    return " ".join("".join(element.itertext()).split())


@attrs.frozen
class Played:
    observations: tuple[str, ...]
    actions: tuple[str, ...]
    done: bool
    success: bool
    reward: float


async def play(env, case_id, *, trial=1, wrong=False, between=None):
    """`between(episode)` is awaited before every action."""
    [case] = env.select([case_id])
    async with env.open(case, trial) as episode:
        page = Page(episode.task, episode.observation, wrong)
        observations, actions = [episode.task, episode.observation], []
        for action in SOLVERS[case.family](page):
            if between:
                await between(episode)
            result = await episode.step(action)
            assert result.valid, (case_id, action, result.observation)
            actions.append(action)
            observations.append(result.observation)
            assert len(actions) <= env.default_steps, case_id
            if result.done:
                break
            page.see(result.observation)
    return Played(tuple(observations), tuple(actions), result.done, result.success, result.reward)
