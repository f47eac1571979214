"""Works out what a model meant to do. It returns the right action or none, never a guess.

A reply goes through these modules in order:

- `markup` rewrites tags and JSON as the labels `Thought:` and `Action:`;
- `lines` tells labels, quotations, lists, code fences and prose apart;
- `runs` finds every place that gives an action, or a block of them;
- `proposals` judges each by the text around it;
- `moves` plays a proposal if it has no rival, and otherwise says why nothing is played.

`syntax` asks the environment what an action looks like, and `wording` holds the English cues.
"""

from vrl_core.builtin.replies.moves import NO_ACTION, Move, read_move
from vrl_core.builtin.replies.syntax import Syntax

__all__ = ["NO_ACTION", "Move", "Syntax", "read_move"]
