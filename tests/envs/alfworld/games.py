"""Small games of our own making, in the format of the official ones."""

import json
from pathlib import Path

DOMAIN = Path(__file__).with_name("domain.pddl").read_text()
PLACING = {"move": "move {o} to {r}", "put": "put {o} in/on {r}"}
HERE = "atlocation(a:agent, l:location) & receptacleatlocation(r:receptacle, l:location)"
MOVED = f"{HERE} & not_inreceptacle(o:object, r:receptacle)"
CONTENTS = "[{o.indefinite + ' ' + o.name | inreceptacle(o:object, r:receptacle)}]"

# Each place has receptacles, and each receptacle objects. A letter tells two of a kind apart.
KITCHEN = [
    {"CounterTop a": ["Apple a", "Knife a", "Mug a"], "Drawer a": ["Spoon a"]},
    {"Cabinet a": ["Mug b"]},
    {"Cabinet b": []},
    {"Fridge a": ["Egg a"]},
    {"Microwave a": []},
    {"Sink SinkBasin": []},
    {"Desk a": ["DeskLamp a", "Book a"]},
]
PROPERTIES = {
    "openable": "Cabinet Drawer Fridge Microwave",
    "pickupable": "Apple Book DeskLamp Egg Knife Mug Spoon",
    "cleanable": "Apple Knife Mug Spoon",
    "heatable": "Apple Egg Mug",
    "coolable": "Apple Egg Mug",
    "sliceable": "Apple Egg",
    "toggleable": "DeskLamp",
}
NO_FIT = "FridgeType", "BookType"


def placed(kind, where, *states):
    facts = " ".join(f"({state} ?o)" for state in states)
    return (
        f"(exists (?r - receptacle ?o - object) (and (objectType ?o {kind}Type) {facts} "
        f"(receptacleType ?r {where}Type) (inReceptacle ?o ?r)))"
    )


# A task's folder, its sentence, its goal, and commands that win it; `>` stands for placing.
TASKS = {
    "look_at_obj_in_light-Book-None-DeskLamp-1": (
        "look at book under the desklamp.",
        "(exists (?a - agent ?o ?lamp - object) (and (holds ?a ?o) (objectType ?o BookType) "
        "(isToggled ?lamp)))",
        "go to desk 1, take book 1 from desk 1, use desklamp 1",
    ),
    "pick_and_place_simple-Apple-None-Desk-1": (
        "put some apple on desk.",
        placed("Apple", "Desk"),
        "go to countertop 1, take apple 1 from countertop 1, go to desk 1, apple 1>desk 1",
    ),
    "pick_heat_then_place_in_recep-Egg-None-CounterTop-1": (
        "put a hot egg in countertop.",
        placed("Egg", "CounterTop", "isHot"),
        "go to fridge 1, open fridge 1, take egg 1 from fridge 1, go to microwave 1, "
        "heat egg 1 with microwave 1, go to countertop 1, egg 1>countertop 1",
    ),
    "pick_two_obj_and_place-Mug-None-CounterTop-1": (
        "put two mug in countertop.",
        "(exists (?r - receptacle ?o ?p - object) (and (receptacleType ?r CounterTopType) "
        "(objectType ?o MugType) (objectType ?p MugType) (not (= ?o ?p)) "
        "(inReceptacle ?o ?r) (inReceptacle ?p ?r)))",
        "go to cabinet 2, open cabinet 2, take mug 1 from cabinet 2, go to countertop 1, "
        "mug 1>countertop 1",
    ),
}


def write_games(folder, dialect="move", split="valid_unseen"):
    """Write four games for `ALFWorld(data=folder)`. Returns the winning commands by case id."""
    wins = {}
    for task, (sentence, goal, commands) in TASKS.items():
        id = f"{split}/{task}/trial_1"
        write_game(folder, id, grammar=grammar(sentence, dialect), pddl_problem=problem(goal))
        wins[id] = [spelt(command, dialect) for command in commands.split(", ")]
    return wins


def spelt(command, dialect):
    thing, places, receptacle = command.partition(">")
    return PLACING[dialect].format(o=thing, r=receptacle) if places else command


def game_fields():
    return {
        "pddl_domain": DOMAIN,
        "grammar": grammar("put some apple on desk."),
        "pddl_problem": problem(placed("Apple", "Desk")),
        "solvable": True,
    }


def write_game(folder, id="valid_unseen/task-1/trial_1", **fields):
    path = Path(folder, "json_2.1.1", id, "game.tw-pddl")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(game_fields() | fields))
    return path


def problem(goal, places=KITCHEN):
    types = {"agent1": "agent", "loc_bar_door": "location"}
    facts = ["atLocation agent1 loc_bar_door"]

    def declare(thing, type_name):
        kind, tag = thing.split()
        id, kind = f"{kind}_bar_{tag}", tag if "Basin" in tag else kind
        types.update({id: type_name, f"{kind}Type": f"{type_name[0]}type"})
        facts.append(f"{type_name}Type {id} {kind}Type")
        facts.extend(f"{name} {id}" for name, kinds in PROPERTIES.items() if kind in kinds.split())
        return id

    for number, place in enumerate(places):
        types[location := f"loc_bar_{number}"] = "location"
        for receptacle, objects in place.items():
            facts.append(
                f"receptacleAtLocation {(r := declare(receptacle, 'receptacle'))} {location}"
            )
            for o in (declare(each, "object") for each in objects):
                facts += [f"inReceptacle {o} {r}", f"objectAtLocation {o} {location}"]
    rtypes, otypes = ([x for x in types if types[x] == name] for name in ("rtype", "otype"))
    facts += [f"canContain {r} {o}" for r in rtypes for o in otypes if (r, o) != NO_FIT]
    return (
        "(define (problem ours) (:domain alfred)\n"
        f"(:objects {' '.join(f'{id} - {name}' for id, name in types.items())})\n"
        f"(:init {' '.join(f'({fact})' for fact in dict.fromkeys(facts))})\n"
        f"(:goal {goal}))"
    )


def grammar(sentence, dialect="move", **more_phrases):
    arrival = {"move": "{r.name}", "put": "{lend.name}"}[dialect]
    actions = {
        "GotoLocation": (
            "go to [{r.name | receptacleatlocation(r:receptacle, lend:location)}]",
            f"You reach {arrival}. #contents#",
        ),
        "OpenObject": ("open {r}", "It swings open. #contents#"),
        "CloseObject": ("close {r}", "The {r.name} is shut."),
        "PickupObject": ("take {o} from {r}", "You now hold {o.definite} {o.name}."),
        "PutObject": (PLACING[dialect], "The {o.name} is now with the {r.name}."),
        "CleanObject": ("clean {o} with {r}", "The {o.name} is rinsed."),
        "HeatObject": ("heat {o} with {r}", "The {o.name} warms up."),
        "CoolObject": ("cool {o} with {r}", "The {o.name} cools down."),
        "ToggleObject": ("use {o}", "The {o.name} clicks."),
        "SliceObject": ("slice {co} with {ko}", "The {ko.name} cuts the {co.name}."),
        "examineReceptacle": ("examine {r}", "#contents#"),
        "examineObject": ("examine {o}", "The {o.name or o.id} is #state#."),
        "inventory": ("inventory", "You hold [{o.name | holds(a:agent, o:object)}]."),
        "look": ("look", f"Here: [{{r.name | {HERE}}}]. Moved: [{{o.name | {MOVED}}}]."),
    }
    phrases = {
        "intro": [
            "A room with [{#item# | receptacleatlocation(r:receptacle, l:location)}].\n#task#"
        ],
        "item": ["{r.indefinite} {r.name}"],
        "task": [f"Your task is to: {sentence}"],
        "contents": [
            ("opened(r:receptacle)", f"Inside: {CONTENTS}."),
            ("openable(r:receptacle)", "It is shut."),
            f"On it: {CONTENTS}.",
        ],
        "state": [
            ("ishot(o:object) & issliced(o:object)", "hot and sliced"),
            ("issliced(o:object)", "sliced"),
            ("ishot(o:object)", "hot"),
            ("iscool(o:object)", "cool"),
            ("isclean(o:object)", "clean"),
            ("istoggled(o:object)", "lit"),
            "plain",
        ],
        "list_empty": ["nothing"],
        "list_separator": [", "],
        "list_last_separator": [", and "],
    } | more_phrases
    block = {
        name: [{"rhs": x} if isinstance(x, str) else {"condition": x[0], "rhs": x[1]} for x in some]
        for name, some in phrases.items()
    }
    return f'grammar :: """\n{json.dumps(block, indent=1)}\n""";\n' + "".join(
        f'action {name} {{\n  template :: "{template}";\n  feedback :: "{feedback}";\n}}\n'
        for name, (template, feedback) in actions.items()
    )
