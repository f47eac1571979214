"""A solver for each of the paper's 64 families, in its five actions."""

import ast
import colorsys
import functools
import operator
import re
from datetime import datetime

from tests.envs.miniwob.play import solves, text
from vrl_plugins_envs.miniwob import pages

QUOTED = r'"(.*?)"'


@solves("click-button", "click-dialog-2", "unicode-test")
def click_the_named_button(page):
    name = page.said(QUOTED)
    yield page.click(page.pick("button", lambda each: text(each) == {"x": "Close"}.get(name, name)))


@solves("click-test", "click-dialog")
def click_the_only_button(page):
    yield page.click("button")


@solves("click-test-2", "click-test-transfer")
def click_one_of_two(page):
    yield page.click(page.pick("button", lambda each: text(each) == page.said(r"button (\w+)")))


@solves("click-button-sequence")
def click_in_order(page):
    for name in ("TWO", "ONE") if page.wrong else ("ONE", "TWO"):
        yield page.click(page.labelled("button", name)[0])


@solves("click-link")
def click_the_link(page):
    yield page.click(page.pick(".alink", lambda each: text(each) == page.said(QUOTED)))


@solves("click-tab-2", "click-tab-2-hard", "click-tab-2-easy", "click-tab-2-medium")
@solves("click-collapsible-2", "click-collapsible-2-nodelay")
def look_for_the_link(page):
    sections = "h3,.ui-tabs-anchor"
    for place in range(len(page.all(sections))):
        yield page.click(page.all(sections)[place])
        if page.wrong or page.labelled(".alink", page.said(QUOTED)):
            yield from click_the_link(page)


@solves("click-tab")
def click_the_tab(page):
    yield page.click(page.pick("a", lambda each: text(each) == page.said(r"(Tab #\d)")))


@solves("click-collapsible", "click-collapsible-nodelay")
def expand_and_submit(page):
    if not page.wrong:
        yield page.click("h3")
    yield page.submit()


@solves("click-color")
def click_the_colour(page):
    style = f"background-color: {page.said(r'the (.+) colored')};"
    yield page.click(page.pick(".color", lambda each: each.get("style") == style))


@solves("click-shades")
def click_the_shades(page):
    wanted = ("red", "green", "blue").index(page.said(r"shades of (\w+)"))
    for place, shade in enumerate(page.all("span")):
        hue = colorsys.rgb_to_hsv(*map(int, re.findall(r"\d+", shade.get("style"))))[0]
        if (round(3 * hue) % 3 == wanted) != page.wrong:
            yield page.click(page.all("span")[place])
    yield page.submit()


@solves("click-widget")
def click_the_widget(page):
    def kind(widget):
        return widget.get("type", widget.tag).replace("input", "text")

    yield page.click(page.pick("input,button,textarea", lambda w: kind(w) == page.said(QUOTED)))


@solves("focus-text", "focus-text-2")
def focus_the_box(page):
    wanted = page.all("input")[int(page.said(r"(\d)|$") or 1) - 1]
    yield page.click(page.pick("input", lambda each: each is wanted))


def tick(page, wanted):
    """To be wrong it errs on one box only, for which the page still pays a positive reward."""
    for place, label in enumerate(page.all("label")):
        if (text(label) in wanted) != (page.wrong and place == 0):
            yield page.click(page.all("input")[place])
    yield page.submit()


@solves("click-checkboxes", "click-checkboxes-large", "click-checkboxes-transfer")
def tick_the_named(page):
    yield from tick(page, page.said(r"Select (.*) and click").split(", "))


@functools.cache
def thesaurus():
    """The package's word list stands in for knowing English. It is the same in every episode."""
    source = (pages.root() / "miniwob/click-checkboxes-soft.html").read_text()
    return ast.literal_eval(re.search(r"SYNONYMS = (\[.*?\]);", source, re.DOTALL)[1])


@solves("click-checkboxes-soft")
def tick_the_synonyms(page):
    named = set(page.said(r"similar to (.*) and click").split(", "))
    yield from tick(page, [word for group in thesaurus() if named & set(group) for word in group])


@solves("click-option")
def choose_the_radio_button(page):
    yield page.click(
        page.pick("label", lambda each: text(each) == page.said(r"Select (.*) and"))[0]
    )
    yield page.submit()


@solves("choose-list", "click-scroll-list")
def choose_from_the_list(page):
    named = f", {page.said(r'Select (.*) from the')}, "
    for place, option in enumerate(page.all("option")):
        if (f", {text(option)}, " in named) != page.wrong:
            yield page.do("click_option", page.all("option")[place])
    yield page.submit()


@solves("click-menu")
def walk_the_menu(page):
    *path, leaf = page.said("Select (.*)").split(">")
    for name in path:
        yield page.do("movemouse", page.labelled(".ui-menu-item-wrapper", name)[-1])
    yield page.click(page.pick(".ui-menu-item-wrapper", lambda each: text(each) == leaf))


@solves("click-pie", "click-pie-nodelay")
def open_the_pie(page):
    if page.labelled("text", "+"):
        yield page.click(page.labelled("text", "+")[0])
    yield page.click(page.pick("text", lambda each: text(each) == page.said(QUOTED)))


def traits(shape):
    if shape.tag == "text":
        name, kind = text(shape), "digit" if text(shape).isdigit() else "letter"
        size = float(shape.get("font-size").removesuffix("px"))
    else:
        name, kind = {"rect": "rectangle", "polygon": "triangle"}.get(shape.tag, "circle"), "shape"
        across = [float(point.split(",")[0]) for point in shape.get("points", "0").split()]
        size = float(shape.get("width") or 2 * float(shape.get("r", 0)) or across[2] - across[0])
    return {name, kind, "item", shape.get("fill"), "large" if size > 15 else "small"}


SHAPES = "text,rect,circle,polygon"


@solves("click-shape")
def click_the_shape(page):
    wanted = set(page.said("Click on a (.*)").split())
    yield page.click(page.pick(SHAPES, lambda shape: wanted <= traits(shape)))


@solves("count-shape")
def count_the_shapes(page):
    wanted = set(page.said("How many (.*)s are").split())
    count = sum(wanted <= traits(shape) for shape in page.all(SHAPES))
    yield page.click(page.pick("button", lambda each: text(each) == str(count)))


@solves("identify-shape")
def name_the_shape(page):
    drawn = traits(page.one(SHAPES))
    yield page.click(
        page.pick("button", lambda b: text(b).lower().replace("number", "digit") in drawn)
    )


@solves("grid-coordinate")
def click_the_point(page):
    x, y = map(int, page.said(r"\((.+),(.+)\)"))
    at = str(75 + 30 * x), str(75 - 30 * y)
    yield page.click(page.pick("circle", lambda each: (each.get("cx"), each.get("cy")) == at))


def answer(page, words):
    yield from page.fill("input", page.spoil(words))
    yield page.submit()


@solves("enter-text", "enter-text-dynamic")
def enter_the_text(page):
    yield from answer(page, page.said(QUOTED))


@solves("text-transform")
def enter_the_distorted_text(page):
    yield from answer(page, text(page.one("#captcha")))


@solves("find-word")
def enter_the_word(page):
    word = text(page.one("p")).split()[int(page.said(r"(\d+)")) - 1]
    yield from answer(page, word.strip(".,"))


@solves("read-table")
def enter_the_value(page):
    table = {text(key): text(value) for key, value in page.all("tr")}
    yield from answer(page, table[page.said("value of (.*) into")])


@solves("simple-arithmetic", "simple-algebra")
def do_the_sum(page):
    left, sign, right, _, *total = text(page.one("#math-problem")).split()
    work = {"+": operator.add, "-": operator.sub, "x": operator.mul}[sign]

    def fits(x):
        sides = (x if side == "x" else int(side) for side in (left, right))
        return work(*sides) == (int(total[0]) if total else x)

    yield from answer(page, next(filter(fits, range(-999, 1000))))


@solves("enter-password")
def enter_the_password_twice(page):
    yield from page.fill("#password", page.said(QUOTED))
    yield from page.fill("#verify", page.spoil(page.said(QUOTED)))
    yield page.submit()


@solves("login-user", "login-user-popup")
def log_in(page):
    for field, words in zip(("#username", "#password"), re.findall(QUOTED, page.task), strict=True):
        yield page.click(field)
        if page.all("#popup"):
            yield page.click(page.labelled("button", "Cancel")[0])
        yield from page.fill(field, page.spoil(words))
    yield page.submit()


@solves("multi-layouts", "multi-orderings")
def search_for_movies(page):
    genre, director, year = page.said(r"for (.*) movies directed by (.*) from year (\d+)")
    for label, words in (("Genre", genre), ("Director", director), ("Year|Date", year)):
        rows = (each for each in page.root.iter() if len(page.all("input", each)) == 1)
        row = next(each for each in rows if re.search(label, text(each)))
        yield from page.fill(page.one("input", row), page.spoil(words))
    yield page.click(page.all("button,.final,.ui-submit")[-1])


@solves("enter-date", "enter-time")
def enter_the_moment(page):
    keys = re.sub(r"\W", "", re.sub(r"^\d:", r"0\g<0>", page.said("Enter (.*) as the")))
    yield from page.fill("input", "01011999AM" if page.wrong else keys)
    yield page.submit()


def pick_the_date(page, field, day):
    yield page.click(field)
    while True:
        title = text(page.one(".ui-datepicker-title"))
        shown = datetime.strptime(title, "%B %Y").replace(day=1)
        if shown == day.replace(day=1):
            break
        yield page.click(".ui-datepicker-prev" if shown > day else ".ui-datepicker-next")
    yield page.click(page.pick("td", lambda cell: text(cell) == str(day.day)))


def named_date(page):
    return datetime.strptime(page.said(r"(\d+/\d+/\d+)"), "%m/%d/%Y")


@solves("choose-date", "choose-date-easy", "choose-date-medium", "choose-date-nodelay")
def choose_the_date(page):
    day = named_date(page)
    other, page.wrong = page.wrong, False
    yield from pick_the_date(page, "input", day.replace(day=day.day % 28 + 1) if other else day)
    yield page.submit()


def book(page, flights, most):
    def measure(flight):
        if re.search("cheap|expensive", page.task):
            return int(text(page.one("button", flight)).split("$")[1])
        hours, minutes = re.findall(r"\d+", text(page.one(".time-duration", flight)))
        return 60 * int(hours) + int(minutes)

    yield page.click(page.one("button", (max if most != page.wrong else min)(flights, key=measure)))


@solves("book-flight", "book-flight-nodelay")
def book_the_flight(page):
    airports = page.said("from: (.*) to: (.*) on")
    for field, airport in zip(("#flight-from", "#flight-to"), airports, strict=True):
        yield from page.fill(field, airport)
        wanted = f"({airport})" if airport.isupper() else f"{airport} ("
        yield page.click(next(each for each in page.all("li") if wanted in text(each)))
    wrong, page.wrong = page.wrong, False
    yield from pick_the_date(page, "#datepicker", named_date(page))
    yield page.click("#search")
    page.wrong = wrong
    yield from book(page, page.all(".flight"), most=False)


@solves("copy-paste", "copy-paste-2")
def copy_and_paste(page):
    yield page.click(page.all("textarea")[int(page.said(r"(\d)|$") or 1) - 1])
    yield 'press("command+a")'
    yield 'press("backspace")' if page.wrong else 'press("command+c")'
    yield page.click("input")
    yield 'press("command+v")'
    yield page.submit()


@solves("use-autocomplete", "use-autocomplete-nodelay")
def take_a_completion(page):
    start, *end = re.findall(QUOTED, page.task)
    yield from page.fill("input", start)
    yield page.click(next(each for each in page.all("li") if text(each).endswith("".join(end))))
    if page.wrong:
        yield 'press("ctrl+a")'
        yield 'type("9x")'
    yield page.submit()


def slide(page, place, target):
    yield page.click(page.all(".ui-slider")[place])
    while gap := target - int(text(page.all("#val,#val-1,#val-2,#val-3")[place])):
        yield f'press("{"arrowright" if gap > 0 else "arrowleft"}")'


@solves("use-slider")
def move_the_slider(page):
    if not page.wrong:
        yield from slide(page, 0, int(page.said(r"(-?\d+)")))
    yield page.submit()


@solves("use-spinner")
def turn_the_spinner(page):
    while gap := int(page.said(r"(-?\d+)")) + page.wrong - int(page.one("input").get("value")):
        yield page.click(".ui-spinner-up" if gap > 0 else ".ui-spinner-down")
    yield page.submit()


@solves("guess-number")
def halve_the_range(page):
    low, high = 0, 9
    while True:
        guess = (low + high) // 2
        yield page.click("input")
        yield 'press("ctrl+a")'
        yield f'type("{guess}")'
        yield page.submit()
        low, high = (
            (low, guess - 1) if "lower" in text(page.one("#feedback")) else (guess + 1, high)
        )


@solves("navigate-tree")
def search_the_tree(page):
    name = page.said(QUOTED)
    while not page.labelled("span", name):
        yield page.click(".expandable-hitarea")
    yield page.click(page.pick(".file" if page.wrong else "span", lambda e: text(e) == name))


@solves("search-engine")
def click_the_result(page):
    number, place = divmod(int(page.said(r"the (\d+)")) - 1, 3)
    yield from page.fill("input", page.said(QUOTED))
    yield page.submit()
    yield page.click(page.labelled("a", str(number + 1))[0])
    yield page.click(page.all(".search-title")[(place + page.wrong) % 3])


def posts_by(page, user):
    posts = page.all(".media")
    return [post for post in posts if (text(page.one(".username", post)) == user) != page.wrong]


@solves("social-media")
def act_on_the_post(page):
    user, button = page.said(r'user (\S+), .*"(.*)"')
    if button in ("Reply", "Retweet", "Like"):
        yield page.click(page.one(f".{button.lower()}", posts_by(page, user)[0]))
    yield page.click(page.one(".more", posts_by(page, user)[0]))
    yield page.click(next(each for each in page.all("li") if text(each).startswith(button)))


@solves("social-media-all", "social-media-some")
def act_on_the_posts(page):
    button, count, user = page.said(r'"(\w+)" button on (\w+) posts? by (\S+)')
    for place in range(len(posts_by(page, user)))[: None if count == "all" else int(count)]:
        yield page.click(page.one(f".{button.lower()}", posts_by(page, user)[place]))
    yield page.submit()


@solves("terminal")
def delete_the_file(page):
    yield 'type("ls")'
    yield 'press("enter")'
    extension = page.said(r"extension \.(\S+)|$") or ""
    files = text(page.all(".terminal-output")[-1]).split()
    file = next(each for each in files if (each.partition(".")[2] == extension) != page.wrong)
    yield f'type("rm {file}")'
    yield 'press("enter")'


def sender_and_receiver(page):
    senders = {text(each) for each in page.all(".email-sender")}
    task = re.sub(r'".*"', "", page.task)
    words = re.findall(r"(?<!\w)[A-Z][\w-]+", task)
    common = "Find Forward Send Please Locate Look Give Resend Take Delete In".split()  # noqa: SIM905
    names = [
        w if w in senders or w[:-1] not in senders else w[:-1] for w in words if w not in common
    ]
    marked = [n for n in names if re.search(rf"(from|by) {n}|{n}('?s| sent| wants his)", task)]
    sender = (marked or [name for name in names if name in senders])[0]
    return sender, next((name for name in names if name != sender), sender)


@solves(
    "email-inbox", "email-inbox-nl-turk", "email-inbox-forward-nl", "email-inbox-forward-nl-turk"
)
@solves("email-inbox-delete", "email-inbox-forward", "email-inbox-important", "email-inbox-reply")
@solves("email-inbox-noscroll", "email-inbox-star-reply")
def handle_the_email(page):
    sender, receiver = sender_and_receiver(page)[:: -1 if page.wrong else 1]
    page.wrong = page.wrong and sender == receiver  # with two names, the mistake is to swap them
    yield page.click(page.pick(".email-sender", lambda each: text(each) == sender))
    if '"' in page.task:
        yield page.click(".email-reply")
        yield from page.fill("textarea", page.said(QUOTED))
        yield page.click("#send-reply")
    elif re.search("delete|important", page.task, re.I):
        yield page.click(".star" if "important" in page.task else ".trash")
    else:
        yield page.click(".email-forward")
        yield from page.fill(".forward-sender", receiver)
        yield page.click("#send-forward")


LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]


def free(board):
    return [place for place, mark in enumerate(board) if mark == " "]


def marked(board, place, mark):
    return board[:place] + mark + board[place + 1 :]


def has_line(board, mark):
    return any(all(board[place] == mark for place in line) for line in LINES)


@functools.cache
def chance_to_win(board):
    """After our move, against an opponent that moves at random half of the time."""
    if has_line(board, "x") or not free(board):
        return float(has_line(board, "x"))

    def after(places):
        replies = [marked(board, place, "o") for place in places]
        chances = (
            max((chance_to_win(marked(each, place, "x")) for place in free(each)), default=0)
            for each in replies
            if not has_line(each, "o")
        )
        # From Python 3.12 on, `sum` rounds otherwise, and would break ties between moves otherwise.
        return functools.reduce(operator.add, chances, 0) / len(places)

    urgent = ([p for p in free(board) if has_line(marked(board, p, mark), mark)] for mark in "ox")
    return (after(free(board)) + after(next(filter(None, urgent), free(board)))) / 2


@solves("tic-tac-toe")
def play_the_odds(page):
    while True:
        board = "".join(cell.get("class", " ")[-1] for cell in page.all("span"))
        odds = {place: chance_to_win(marked(board, place, "x")) for place in free(board)}
        yield page.click(page.all("span")[(min if page.wrong else max)(odds, key=odds.get)])
