"""Works out which action a model's reply asks for. It returns that action or none, never a guess.

The prompt asks for `Thought:` and then `Action:`, and most replies are just that. The work is in
the others. A model that is retrying a task often quotes the action that failed, and to play that
one would make its memory look useless. Take this reply:

    Last time I sent:
    > Action: Finish[Lyon]
    That was wrong.
    <action>Finish[Paris]</action>
    Observation: Correct!
    Action: Search[France]

`moves.read_move` takes it through five stages, and each stage is a module:

1. `markup` rewrites tags and JSON as labels. The fourth line becomes `Action: Finish[Paris]`.
2. `lines` splits each line into its label, its list or quotation marker, and its text.
3. `candidates` finds each place that gives an action. Here they are Lyon, Paris and France.
4. `proposals` judges whether the model means each candidate, by the text around it
   (`surroundings`) and the sentence before it (`lead_ins`). Lyon is rejected, since it is
   recounted from the past.
5. `moves` drops what follows an observation that the model made up, which removes France. It picks
   the most plainly given of the rest, Paris, and `rivals` checks that the model cannot have meant
   another. If it can have, nothing is played, and the model is told why.

Three modules serve all the stages. `syntax` asks the environment what its actions look like,
`wording` holds the English phrases that are looked for, and `multiline` finds the end of an action
that spans lines, such as a program.

A *block* is several actions from one reply, which only some environments allow.
"""

from vrl_core.builtin.replies.moves import NO_ACTION, Move, read_move
from vrl_core.builtin.replies.syntax import Syntax

__all__ = ["NO_ACTION", "Move", "Syntax", "read_move"]
