"""A few questions of our own making, in the official layout."""

import json

PAGES = [
    ["Kelmar Bridge", ["Kelmar Bridge is a stone bridge.", " It was designed by Ost & Pell."]],
    [
        "Ost &amp; Pell",
        [
            "Ost & Pell is a firm of engineers.",
            " The firm builds bridges.",
            " ",
            " It also builds piers.",
            " It has forty staff.",
            " Its archive is public.",
            " The FIRM is based in Durnwick.",
        ],
    ],
    ["Café Séverin", ["Café Séverin is a coffee house that opened in 1871."]],
    ["Tarn (album)", ["Tarn is an album of harp music."]],
    ["Tarn (film)", ["Tarn is a silent film about a shepherd."]],
    ["Moss Garden", ["Moss Garden is a novel."]],
    ["Moss garden", ["A moss garden is a garden of mosses."]],
    ["Pellam (river)", ["The Pellam is a short river."]],
]
ANSWERS = {"q-bridge": "Durnwick", "q-cafe": "in the year 1871", "q-tarn": "no"}
_QUESTIONS = [
    "Where is the firm that designed Kelmar Bridge based?",
    "When did Café Séverin open?",
    "Is the film Tarn about a harpist?",
]


def records():
    return [
        {
            "_id": name,
            "question": question,
            "answer": answer,
            "type": "bridge",
            "level": "hard",
            "supporting_facts": [["Kelmar Bridge", 1], ["Ost &amp; Pell", 6]],
            "context": PAGES,
        }
        for (name, answer), question in zip(ANSWERS.items(), _QUESTIONS, strict=True)
    ]


def write_questions(folder, rows=None):
    """Write a question file into `folder`. `Finish[...]` with `ANSWERS[case]` wins a case."""
    path = folder / "questions.json"
    path.write_text(json.dumps(records() if rows is None else rows), encoding="utf-8")
    return path


async def play(environment, case, *actions):
    async with environment.open(environment.select([case])[0], 1) as episode:
        return [await episode.step(action) for action in actions]
