"""Generates a WebShop catalogue of any size, modelled on the real 1,000 products.

Each product copies the shape of a real one: the length of each text, its price, options,
attributes and instruction. Its words are drawn from the real products' words at their real
frequencies, and one in twelve from a Zipf tail of made-up words, so that the vocabulary grows as
real ones do. Fields that the shop ignores pad a record to the real mean of 4.6 kB. As in the real
files, about one product in a hundred has a human instruction.
"""

import json

import numpy as np

RECORD_BYTES = 4638
TAIL_WORDS, TAIL_SHARE = 6_000_000, 1 / 12
SYLLABLES = [c + v for c in "bcdfglmnprstvz" for v in ("a", "e", "i", "o", "u", "er", "an")]
ENDINGS = ["", "", "", "", "s", "ing", "ed", ",", ".", "-pro", "'s", "2", "®"]


def made_up(rank):
    word, ending = "", ENDINGS[rank % len(ENDINGS)]
    while rank:
        rank, syllable = divmod(rank, len(SYLLABLES))
        word += SYLLABLES[syllable]
    return word + ending


def draw_words(rng, real, count):
    words = real[rng.integers(len(real), size=count)]
    tail = np.flatnonzero(rng.random(count) < TAIL_SHARE)
    ranks = 1000 * (TAIL_WORDS / 1000) ** rng.random(len(tail))
    words[tail] = [made_up(rank) for rank in ranks.astype(int).tolist()]
    return words.tolist()


def products(sample, count):
    """Each generated record, with the ASIN of the real product that it is shaped after."""
    rng = np.random.default_rng(0)
    texts = []
    for model in sample:
        bullets = model["small_description"]
        bullets = bullets if isinstance(bullets, list) else [bullets]
        texts.append([t.split() for t in (model["name"], model["full_description"], *bullets)])
    real = np.array([word for own in texts for text in own[:3] for word in text], object)
    sizes = [[len(text) for text in own] for own in texts]
    padding = "x" * (RECORD_BYTES - len(json.dumps(sample)) // len(sample))
    for number in range(count):
        if (place := number % len(sample)) == 0:
            words, used = draw_words(rng, real, sum(map(sum, sizes))), 0
        written = []
        for size in sizes[place]:
            written.append(" ".join(words[used : used + size]))
            used += size
        name, description, *bullets = written
        changed = {
            "asin": f"B{number * 7919 % 10**9:09}",
            "name": name,
            "full_description": description,
            "small_description": bullets,
            "product_information": padding,
        }
        yield sample[place] | changed, sample[place]["asin"]


def generate(real_data, folder, count):
    """Write the three files, under the full catalogue's names, unless they are there."""
    if (folder / "items_human_ins.json").exists():
        return folder
    sample, real_attributes, real_human = (
        json.loads((real_data / f"items_{name}.json").read_bytes())
        for name in ("shuffle_1000", "ins_v2_1000", "human_ins")
    )
    folder.mkdir(parents=True, exist_ok=True)
    attributes, human = {}, {}
    with (folder / "items_shuffle.json").open("w", encoding="ascii") as file:
        for record, model in products(sample, count):
            file.write((", " if attributes else "[") + json.dumps(record))
            attributes[record["asin"]] = real_attributes.get(model, {})
            if model in real_human:
                human[record["asin"]] = real_human[model]
        file.write("]")
    (folder / "items_ins_v2.json").write_text(json.dumps(attributes))
    (folder / "items_human_ins.json").write_text(json.dumps(human))
    return folder
