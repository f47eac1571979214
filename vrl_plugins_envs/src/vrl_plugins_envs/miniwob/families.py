"""The task families, and what the instances of each have in common."""
# ruff: noqa: E501

from vrl_core import ConfigError, suggest

PAPER = {
    "book-flight": "Search for one-way flights between two given airports on a given date, and book the one that the task asks for, such as the cheapest or the shortest.",
    "choose-date": "Pick a given date in a pop-up calendar, and submit.",
    "choose-list": "Select a given item in a drop-down list, and submit.",
    "click-button": "Click the button with a given label, among other buttons, text and fields.",
    "click-button-sequence": "Click two buttons, placed at random, in a given order.",
    "click-checkboxes": "Tick the checkboxes that the task names, which may be none, and submit.",
    "click-checkboxes-large": "Tick the many checkboxes that the task names in a long list, and submit.",
    "click-checkboxes-soft": "Tick the checkboxes whose words are similar in meaning to given words, and submit.",
    "click-checkboxes-transfer": "Tick the checkboxes that the task names in a short list, and submit.",
    "click-collapsible": "Expand a collapsed section, and submit.",
    "click-collapsible-2": "Find and click a given link, which is in one of several collapsed sections.",
    "click-color": "Click the box of a given colour.",
    "click-dialog": "Close a dialog box with its close button.",
    "click-dialog-2": "Click a given button of a dialog box.",
    "click-link": "Click a given link in a paragraph of text.",
    "click-menu": "Select the item at a given path in a menu with submenus.",
    "click-option": "Select a given radio button, and submit.",
    "click-pie": "Expand a pie menu and click the item with a given label.",
    "click-scroll-list": "Select one or more given items in a scrolling list, and submit.",
    "click-shades": "Select all the shades of a given colour among coloured boxes, and submit.",
    "click-shape": "Click an item in a drawing of shapes, letters and digits that fits a description by size, colour or kind.",
    "click-tab": "Click a given tab.",
    "click-tab-2": "Find and click a given link, which is under one of three tabs.",
    "click-tab-2-hard": "Find and click a given link, which is under one of several tabs.",
    "click-test": "Click the only button on the page.",
    "click-test-2": "Click the given one of two buttons, placed at random.",
    "click-widget": "Click a form widget of a given type, among widgets of several types.",
    "copy-paste": "Copy the text of a text area into a text box, and submit.",
    "copy-paste-2": "Copy the text of a given one of several text areas into a text box, and submit.",
    "count-shape": "Count the items in a drawing that fit a description by size, colour or kind, and click that number.",
    "email-inbox": "In an inbox, find the e-mail from a given sender and reply to it, forward it, delete it or mark it as important, as the task says.",
    "email-inbox-forward-nl": "In an inbox, forward one person's e-mail to another person. The request is worded in varying ways.",
    "email-inbox-forward-nl-turk": "In an inbox, forward one person's e-mail to another person. The request is in free, informal wording.",
    "email-inbox-nl-turk": "In an inbox, reply to, forward, delete or mark as important a given person's e-mail. The request is in free, informal wording.",
    "enter-date": "Enter a given date in a date field, and submit.",
    "enter-password": "Enter a given password in two fields, and submit.",
    "enter-text": "Enter a given name in a text box, and submit.",
    "enter-text-dynamic": "Enter a given string of random characters in a text box, and submit.",
    "enter-time": "Enter a given time of day in a time field, and submit.",
    "find-word": "Type the word at a given position of a paragraph into a text box, and submit.",
    "focus-text": "Put the focus in the only text box on the page.",
    "focus-text-2": "Put the focus in a given one of three text boxes.",
    "grid-coordinate": "Click the point with given coordinates on a grid.",
    "guess-number": "Find a hidden number in a given range by guessing; the page answers each wrong guess with higher or lower.",
    "identify-shape": "Click the button that says what kind of figure is drawn.",
    "login-user": "Enter a given username and password, and log in.",
    "login-user-popup": "Enter a given username and password, and log in. A pop-up may interrupt.",
    "multi-layouts": "Fill in a movie search form with a given genre, director and year, and submit. The form's layout varies.",
    "multi-orderings": "Fill in a movie search form with a given genre, director and year, and submit. The order of the fields varies.",
    "navigate-tree": "Find and click a given file or folder in a tree of folders.",
    "read-table": "Enter the value that a table gives for a given key in a text box, and submit.",
    "search-engine": "Search for a given word, and click the result at a given position in the paged results.",
    "simple-algebra": "Solve a simple equation for x, enter the answer, and submit.",
    "simple-arithmetic": "Work out a simple sum, difference or product, enter the answer, and submit.",
    "social-media": "In a feed of posts, click a given button or menu item on a given user's post.",
    "social-media-all": "In a feed of posts, click a given button on all of a given user's posts, and submit.",
    "social-media-some": "In a feed of posts, click a given button on a given number of a given user's posts, and submit.",
    "terminal": "In a simulated terminal, delete a file with a given extension, or one with none.",
    "text-transform": "Type a piece of distorted text into a text box, and submit.",
    "tic-tac-toe": "Win a game of tic-tac-toe against the page.",
    "unicode-test": "Click the button with a given label, which may be in any script or language.",
    "use-autocomplete": "In a field that offers completions, enter an item with a given beginning and perhaps a given ending, and submit.",
    "use-slider": "Set a slider to a given value, and submit.",
    "use-spinner": "Set a number spinner to a given value, and submit.",
}
FURTHER = {
    "ascending-numbers": "Click some numbers in ascending order. The first click covers the others.",
    "bisect-angle": "Place a point so that a line to it halves a drawn angle, and submit.",
    "book-flight-nodelay": PAPER["book-flight"],
    "buy-ticket": "Buy the ticket that the task asks for, by price or by duration, from a short list.",
    "choose-date-easy": PAPER["choose-date"],
    "choose-date-medium": PAPER["choose-date"],
    "choose-date-nodelay": PAPER["choose-date"],
    "circle-center": "Place a point at the centre of a drawn circle, and submit.",
    "click-collapsible-2-nodelay": PAPER["click-collapsible-2"],
    "click-collapsible-nodelay": PAPER["click-collapsible"],
    "click-menu-2": "Open a menu and click the item with a given label or icon.",
    "click-pie-nodelay": PAPER["click-pie"],
    "click-tab-2-easy": "Click a given link under a single tab.",
    "click-tab-2-medium": "Find and click a given link, which is under one of two tabs.",
    "click-test-transfer": PAPER["click-test-2"],
    "count-sides": "Click the button with the number of sides of a drawn polygon.",
    "daily-calendar": "In a day's calendar, create an event of a given name and length within given hours.",
    "drag-box": "Drag a small box wholly into a larger one, and submit.",
    "drag-circle": "Drag a circle in a given direction, and submit.",
    "drag-cube": "Turn a cube until the side with a given number faces you, and submit.",
    "drag-items": "Drag a given item of a list to a given position.",
    "drag-items-grid": "Drag a given item of a grid to a given position.",
    "drag-shapes": "Drag all the shapes of a given kind into a box, and submit.",
    "drag-shapes-2": "Sort shapes into two boxes by a given kind or colour, and submit.",
    "drag-single-shape": "Drag a shape in a given direction, and submit.",
    "drag-sort-numbers": "Drag the numbers of a list into increasing order, and submit.",
    "draw-circle": "Draw a circle around a marked point, and submit.",
    "draw-line": "Draw a horizontal or a vertical line through a marked point, and submit.",
    "email-inbox-delete": "In an inbox, delete the e-mail from a given sender.",
    "email-inbox-forward": "In an inbox, forward the e-mail from a given sender to a given person.",
    "email-inbox-important": "In an inbox, mark the e-mail from a given sender as important.",
    "email-inbox-noscroll": PAPER["email-inbox"],
    "email-inbox-reply": "In an inbox, reply with a given text to the e-mail from a given sender.",
    "email-inbox-star-reply": "In an inbox, reply to the e-mail from a given sender or mark it as important, as the task says.",
    "enter-text-2": "Enter a given word in upper or in lower case, and submit.",
    "find-greatest": "Among cards that lie face down, pick the one with the greatest number, and submit.",
    "find-midpoint": "Place a point halfway between two drawn points, and submit.",
    "flight.AA": "On a copy of American Airlines' mobile site, submit a flight search with given details.",
    "flight.Alaska": "On a copy of Alaska Airlines' mobile site, submit a flight search with given details.",
    "flight.Alaska-auto": "On a copy of Alaska Airlines' mobile site, submit a flight search with given cities, dates and further options.",
    "form-sequence": "Set a slider to a given value, tick a given checkbox, and submit.",
    "form-sequence-2": "Select a given radio button, enter a given number in a given text box, and submit.",
    "form-sequence-3": "Choose a given item in a drop-down list, then click a given button.",
    "generate-number": "Generate random numbers until one meets a given condition, and submit.",
    "highlight-text": "Highlight the whole of a paragraph, and submit.",
    "highlight-text-2": "Highlight the whole of a given one of several paragraphs, and submit.",
    "hot-cold": "Click a hidden spot in an area. The page says how near to it the mouse is.",
    "number-checkboxes": "Tick a grid of checkboxes so that they draw a given digit as a picture shows it, and submit.",
    "odd-or-even": "Mark each of some numbers as odd or even, and submit.",
    "order-food": "From a menu, order given dishes or a given number of dishes of a given kind.",
    "phone-book": "Find a given person in a paged contact book, and click a given one of their details.",
    "read-table-2": "Enter the values that a table gives for two keys in their text boxes, and submit.",
    "resize-textarea": "Make a text area larger or smaller in a given dimension, and submit.",
    "right-angle": "Place a third point so that it makes a right angle with a drawn line, and submit.",
    "scroll-text": "Enter the first or the last word of a long text in a text box, and submit.",
    "scroll-text-2": "Scroll a text area to its top or its bottom, and submit.",
    "sign-agreement": "Cancel a user agreement, or read it to its end, enter a given name and click a given button.",
    "stock-market": "Buy a stock while its changing price is below a given limit.",
    "text-editor": "In a rich-text editor, give all of the text or a given word a given style or colour, and submit.",
    "use-autocomplete-nodelay": PAPER["use-autocomplete"],
    "use-colorwheel": "Choose a named colour with a colour picker, and submit.",
    "use-colorwheel-2": "Choose a colour that is shown with a colour picker, and submit.",
    "use-slider-2": "Set three sliders to given values, and submit.",
    "visual-addition": "Add up two groups of blocks, enter the total, and submit.",
}
ALL = PAPER | FURTHER

GRADED = {"bisect-angle", "circle-center", "find-midpoint", "right-angle"}
"""These families pay by nearness to a point. It may lie between pixels, so that no click earns the
full reward."""
GRADED_PASS = 0.95

UNREADABLE = {"count-sides", "number-checkboxes"}
"""These families cannot be solved from the HTML, since they ask about a picture."""


def describe(family: str) -> str:
    return f"{ALL[family]} (MiniWoB task family {family}.)"


def expand(spec: str | list[str]) -> list[str]:
    """Return the families that a list of presets and names means, in order and without repeats."""
    presets = {"paper": list(PAPER), "all": sorted(ALL)}
    known = {name.lower(): [name] for name in ALL} | presets
    names = [each.strip() for each in (spec.split(",") if isinstance(spec, str) else spec)]
    families = []
    for name in filter(None, names):
        if name.lower() not in known:
            raise ConfigError(f"families: there is no family {name!r}. {suggest(name, known)}")
        families += known[name.lower()]
    if not families:
        raise ConfigError('families: the list is empty. Write "paper", "all" or some names.')
    return list(dict.fromkeys(families))
