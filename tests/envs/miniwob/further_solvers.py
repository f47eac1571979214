"""Solvers for the families outside the paper. Its families' variants share their solvers."""

import json
import math
import re

from PIL import ImageColor

from tests.envs.miniwob.paper_solvers import QUOTED, answer, book, slide, traits
from tests.envs.miniwob.play import solves, text


def box(element):
    return [int(number) for number in element.get("box").split(",")]


def centre(element):
    left, top, width, height = box(element)
    return complex(left + width / 2, top + height / 2)


def at(name, *points):
    return f"{name}({', '.join(f'{point.real:.1f}, {point.imag:.1f}' for point in points)})"


def nth(page, selector, pattern):
    return page.all(selector)[int(page.said(pattern)) - 1]


@solves("ascending-numbers")
def remember_the_places(page):
    for place in [centre(each) for each in sorted(page.all("text"), key=text)]:
        yield at("click_at", place)


@solves("bisect-angle", "circle-center", "find-midpoint", "right-angle")
def place_the_point(page):
    left, top, width, height = box(page.one("svg"))

    def exactly(circle):
        return complex(left + float(circle.get("cx")), top + float(circle.get("cy")))

    points = [exactly(each) for each in page.all("circle")]
    if "bisects" in page.task:
        vertex, *ends = points
        heading = sum((end - vertex) / abs(end - vertex) for end in ends)
        candidates = [vertex + far * heading / abs(heading) for far in range(15, 150)]
    elif "right angle" in page.task:
        arm = points[0] - points[1]
        candidates = [points[1] + far * 1j * arm / abs(arm) for far in range(-150, 150)]
        candidates.sort(key=lambda each: abs(each - points[1]))
    else:
        candidates = [sum(points) / len(points)]
    inside = [
        p for p in candidates if 2 < p.real - left < width - 4 and 2 < p.imag - top < height - 8
    ]
    yield at("click_at", inside[-1])
    yield at("click_at", 2 * inside[-1] - exactly(page.one("#blue-circle")))  # it lands a bit off
    yield page.submit()


@solves("buy-ticket")
def buy_the_ticket(page):
    yield from book(page, page.all(".flight"), most=bool(re.search("most|longest", page.task)))


@solves("click-menu-2")
def open_the_menu(page):
    icons = re.findall(r"ui-icon-\S+", " ".join(each.get("class", "") for each in page.root.iter()))
    yield page.click("button")
    yield page.do("movemouse", page.labelled(".ui-menu-item-wrapper", "Playback")[0])
    if icons:
        yield page.click(page.one(f".{icons[0]}"))
    yield page.click(page.labelled(".ui-menu-item-wrapper", page.said('labeled "(.*)"'))[0])


@solves("daily-calendar")
def create_the_event(page):
    length, unit, name, hour, half = page.said(
        r'a (\S+) (\w+) event named "(.*)", between (\d+)(.M)'
    )
    slots = round(float(length) / (30 if unit == "mins" else 0.5))
    first = 2 * (int(hour) % 12 + 12 * (half == "PM"))
    yield f"scroll(\"//*[@id='area']\", {box(page.one(f'#hh-{first}'))[1] - 50})"

    def is_free(slot):
        middle = centre(page.one(f"#hh-{slot}")).imag
        return not any(0 <= middle - box(each)[1] < box(each)[3] for each in page.all(".event"))

    start = next(s for s in range(first, first + 8) if all(map(is_free, range(s, s + slots))))
    ends = [centre(page.one(f"#hh-{slot}")) for slot in (start, start + slots - 1)]
    yield at("drag", ends[0] - 5, ends[1])
    yield from page.fill("input", name)
    yield page.click(".create")


@solves("drag-box")
def drag_into_the_box(page):
    yield at("drag", centre(page.one("#draggableSmall")), centre(page.one("#draggableLarge")))
    yield page.submit()


@solves("drag-circle", "drag-single-shape")
def drag_aside(page):
    way = {"up": -1j, "down": 1j, "left": -1, "right": 1}[page.said(r"(\w+) then")]
    start = centre(page.one("circle,rect,polygon"))
    yield at("drag", start, start + 16 * way)
    yield page.submit()


@solves("drag-cube")
def turn_the_cube(page):
    for turn in range(60):
        if text(page.one(".active")) == page.said(QUOTED):
            break
        yield at("drag", 80 + 110j, 80 + 110j + (3j if turn % 5 == 4 else 3) * 4)
        yield "wait(5)"
    yield page.submit()


def reorder(page, start, end):
    source, target = (centre(page.all("li")[place]) for place in (start, end))
    if target.real != source.real:  # a grid takes an item in from the side
        target += 8 if end > start else -8
    yield at("drag", source, target + (3j if end > start else -3j))


@solves("drag-items", "drag-items-grid")
def drag_the_item(page):
    name, where = page.said(r"Drag (\S+) (.*)")
    start = [text(each) for each in page.all("li")].index(name)
    columns = 3 if len(page.all("li")) == 9 else 1
    if "by one" in where:
        end = start + {"up": -columns, "down": columns, "left": -1, "right": 1}[where.split()[0]]
    elif number := re.search(r"\d", where):
        end = int(number[0]) - 1
    else:
        row = (
            0 if "top" in where else len(page.all("li")) // columns - 1 if "bottom" in where else 1
        )
        end = row * columns + (
            0 if "left" in where or columns == 1 else 2 if "right" in where else 1
        )
    yield from reorder(page, start, end)


@solves("drag-sort-numbers")
def sort_the_numbers(page):
    for place in range(len(page.all("li"))):
        rest = [int(text(each)) for each in page.all("li")][place:]
        if least := rest.index(min(rest)):
            yield from reorder(page, place + least, place)
    yield page.submit()


@solves("drag-shapes", "drag-shapes-2")
def sort_the_shapes(page):
    wanted = set(page.said(r"all (.*?)s into").split())
    boxes = sorted(map(centre, page.all("#shape-container")), key=lambda point: point.real)
    for shape in [each for each in page.all("rect,circle,polygon") if not each.get("id")]:
        for target in boxes[:1] if wanted <= traits(shape) else boxes[1:]:
            yield at("drag", centre(shape), target)
    yield page.submit()


@solves("draw-circle")
def draw_the_circle(page):
    middle = centre(page.one("circle"))
    for sixteenth in range(17):
        yield at("move_to", middle + 20 * 1j ** (sixteenth / 4))
        if not sixteenth:
            yield "mouse_down()"
    yield "mouse_up()"
    yield page.submit()


@solves("draw-line")
def draw_the_line(page):
    middle, reach = centre(page.one("circle")), 22 if "horizontal" in page.task else 22j
    yield at("drag", middle - reach, middle + reach)
    yield page.submit()


@solves("enter-text-2")
def change_the_case(page):
    word = page.said(QUOTED)
    yield from answer(page, word.upper() if "upper" in page.task else word.lower())


@solves("find-greatest")
def turn_the_cards(page):
    values = []
    for place in range(3):
        yield page.click(page.all(".card")[place])
        values.append(int(text(page.all(".card")[place])))
    yield page.click(page.all(".card")[values.index((min if page.wrong else max)(values))])
    yield page.submit()


@solves("flight.AA")
def search_american(page):
    wanted = json.loads(page.task)
    if "Returning Day" not in wanted:
        yield page.click(page.labelled("a", "One way")[0])
    for field, key in (("origin", "Departure City"), ("destination", "Destination City")):
        yield page.click(f"#segments0.{field}")
        yield 'press("ctrl+a")'
        yield f"type({wanted[key].removesuffix(' DC')!r})"
        yield page.click(page.one("a", page.one(".ui-menu-item")))
    for leg, key in enumerate(("Departure Day", "Returning Day")):
        if key in wanted:
            yield page.click(f"#segments{leg}.travelDate")
            yield page.click(page.labelled("a", str(wanted[key]))[0])
    yield page.click(page.labelled("button", "Search")[0])


@solves("flight.Alaska", "flight.Alaska-auto")
def search_alaska(page):
    wanted = json.loads(page.task)
    if "Returning Day" not in wanted:
        yield page.click(page.labelled("label", "One-way")[0])
    for field, key in (("#geo-from", "Departure City"), ("#geo-to", "Destination City")):
        yield from page.fill(field, city := wanted[key].removesuffix(" DC"))
        cities = (each for each in page.all("li") if text(each).startswith(f"{city},"))
        yield page.click(next(cities))
    for field, key in (("#departure-date", "Departure Day"), ("#return-date", "Returning Day")):
        if key in wanted:
            yield page.click(field)
            yield page.click(page.labelled("a", str(wanted[key]))[0])
            yield "click_xpath(\"//*[text()='Done' or @value='Done']\")"
    for _ in range(wanted.get("Passengers", 1) - 1):
        yield page.click(page.labelled(".tnum-button", "+")[0])
    if seat := wanted.get("Seat type"):
        yield page.click("h2")
        yield page.click(next(each for each in page.all("label") if text(each).startswith(seat)))
    yield "click_xpath(\"//input[@type='submit']\")"


@solves("form-sequence")
def slide_and_tick(page):
    yield from slide(page, 0, int(page.said(r"(-?\d+) with")))
    yield page.click(nth(page, "input", r"(\d)\w+ checkbox"))
    yield page.submit()


@solves("form-sequence-2")
def check_and_enter(page):
    yield page.click(nth(page, "input", r"(\d)\w+ radio"))
    yield from page.fill("#input-" + page.said(r"(\d)\w+ textbox"), page.said(QUOTED))
    yield page.submit()


@solves("form-sequence-3")
def choose_and_click(page):
    yield page.click(".selectric")
    yield page.click(page.labelled("li", page.said("Choose (.*) from"))[0])
    yield page.click(page.labelled("button", page.said(QUOTED))[0])


@solves("generate-number")
def generate_until_it_fits(page):
    def fits(number):
        if limit := re.search(r"(less|greater) than (\d+)", page.task):
            return number < int(limit[2]) if limit[1] == "less" else number > int(limit[2])
        return number % 2 == ("odd" in page.task)

    yield page.click("#generate")
    while not fits(int(text(page.one("#display-number")))):
        yield page.click("#generate")
    yield page.submit()


@solves("highlight-text", "highlight-text-2")
def highlight_the_paragraph(page):
    paragraph = nth(page, "p", r"(\d)") if page.all("p") else page.one("#randomText")
    left, top, width, height = box(paragraph)
    yield f"drag({left}, {top + 2}, {left + width - 1}, {top + height - 2})"
    yield page.submit()


@solves("hot-cold")
def feel_for_the_spot(page):
    bands = {"HOT": (0, 5), "WARM": (5, 10), "COLD": (10, 40), "ICE COLD": (40, math.inf)}
    spots = [complex(x, y) for x in range(5, 156) for y in range(55, 171)]
    while True:
        probe = spots[len(spots) // 2]
        yield at("move_to", probe)
        near, far = bands[text(page.one("#display"))]
        if not near:
            yield at("click_at", probe)
        spots = [spot for spot in spots if near <= abs(spot - probe) < far]


@solves("odd-or-even")
def mark_the_numbers(page):
    for place, number in enumerate(page.all(".display-number")):
        yield page.click(page.all(".odd" if int(text(number)) % 2 else ".even")[place])
    yield page.submit()


@solves("order-food")
def order_the_food(page):
    dishes = page.all(".food-item")
    if "each item" in page.task:
        places = [
            n for n, dish in enumerate(dishes) if text(page.one(".item-name", dish)) in page.task
        ]
    else:
        count, kind = page.said(r"(\d+) items that are (.*)")
        kinds = [[image.get("title") for image in page.all("img", dish)] for dish in dishes]
        places = [next(n for n, each in enumerate(kinds) if kind in each)] * int(count)
    for place in places:
        yield page.click(page.all(".add")[place])
    yield page.submit()


@solves("phone-book")
def leaf_through_the_book(page):
    name, detail = page.said(r"Find (\S+) .* their (\w+)")
    while text(page.one(".name")) != name:
        yield page.click(page.one("a", page.one(".next")))
    yield page.click(f".{detail}")


@solves("read-table-2")
def enter_the_values(page):
    table = {f"{text(key)}:": text(value) for key, value in page.all("tr")}
    for place, label in enumerate(page.all("label")):
        yield from page.fill(page.all("input")[place], table[text(label)])
    yield page.submit()


@solves("resize-textarea")
def pull_the_corner(page):
    corner = centre(page.one(".ui-resizable-se"))
    way = (1j if "height" in page.task else 1) * (1 if "larger" in page.task else -1)
    yield at("drag", corner, corner + 12 * way)
    yield page.submit()


@solves("scroll-text")
def enter_the_outer_word(page):
    words = re.findall(r"\w+", text(page.one("textarea")))
    yield from answer(page, words[-1 if "last" in page.task else 0])


@solves("scroll-text-2")
def scroll_to_the_end(page):
    yield f'scroll("//textarea", {9999 if "bottom" in page.task else -9999})'
    yield page.submit()


@solves("sign-agreement")
def sign(page):
    name, button = re.findall(QUOTED, page.task) or (None, "Cancel")
    if name:
        yield 'scroll("//textarea", 9999)'
        yield from page.fill("input", name)
    yield page.click(page.labelled("button", button)[0])


@solves("stock-market")
def watch_the_price(page):
    while float(text(page.one("#stock-price"))[1:]) > float(page.said(r"\$(\d+\.\d+)")):
        yield "wait(0.1)"
    yield page.submit()


def rgb(swatch):
    return ImageColor.getrgb(swatch.get("style", ":black").split(":")[1].strip(" ;"))


@solves("text-editor")
def style_the_text(page):
    whole, word = text(page.one(".ql-editor")), page.said(r"the text (\S+) the|$")
    yield page.click(".ql-editor")
    yield 'press("ctrl+a")'
    if word:
        yield 'press("arrowleft")'
        yield from ['press("arrowright")'] * re.search(rf"\b{re.escape(word)}", whole).start()
        yield from ['press("shift+arrowright")'] * len(word)
    if colour := page.said(r"color (\w+)|$"):
        yield page.click(".ql-picker-label")
        swatches = page.all(".ql-picker-item")
        yield page.click(
            min(swatches, key=lambda each: math.dist(rgb(each), ImageColor.getrgb(colour)))
        )
    else:
        yield page.click(".ql-" + page.said("style (bold|italic|underline)"))
    yield page.submit()


@solves("use-colorwheel", "use-colorwheel-2")
def type_the_colour(page):
    swatch = page.root.find(".//*[@id='query']//*[@style]")
    colour = ImageColor.getrgb(page.said(r"Select (\w+)")) if swatch is None else rgb(swatch)
    yield page.click("input")
    yield 'press("ctrl+a")'
    yield f'type("{bytes(colour).hex()}")'
    yield "click_at(150, 5)"  # closes the picker, which covers the button
    yield page.submit()


@solves("use-slider-2")
def set_the_sliders(page):
    for place, target in enumerate(json.loads(page.said(r"(\[.*\])"))):
        yield from slide(page, place, target)
    yield page.submit()


@solves("visual-addition")
def count_the_blocks(page):
    yield from answer(page, len(page.all(".addition-block")))
