"""The colours of the figures, and what each becomes on a dark page."""

INK, FAINT, GREY, PAPER, PALE = "#222222", "#dddddd", "#777777", "#ffffff", "#a9cbe3"
CONDITIONS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"]
"""Okabe and Ito's palette, which colour-blind readers can tell apart."""

ON_DARK = {
    INK: "#e4e8ee",
    FAINT: "#2e3541",
    GREY: "#9ba6b5",
    PAPER: "#171b21",
    PALE: "#33536f",
    CONDITIONS[0]: "#4592e6",
    CONDITIONS[1]: "#f57f2a",
    CONDITIONS[2]: "#1fbf91",
    CONDITIONS[5]: "#a5dcfb",
}
