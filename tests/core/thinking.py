"""The markup in which models write their thinking, with `{}` for the thought."""

THINKING = [
    "<think>{}</think>",
    "<thinking>\n{}\n</thinking>\n\n",
    "<thought>{}</thought>",
    "<reasoning>{}</reasoning>",
    "[THINK]{}[/THINK]",
    "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>",
    "<|start|>assistant<|channel|>analysis<|message|>{}<|channel|>final<|message|>",
    "{}<|end|><|start|>assistant<|channel|>final<|message|>",
    "analysis{}assistantfinal",
    "{}</think>",
    "{}\n</think>\n\n",
    "{}[/THINK]",
    "Hm.</think>{}</think>",
    "<THINK>{}</THINK>",
    "<seed:think>{}</seed:think>",
    "◁think▷{}◁/think▷",
    "<|begin_of_thought|>{}<|end_of_thought|>",
    "<|START_THINKING|>{}<|END_THINKING|>",
    "<|channel>thought\n{}<channel|>",
    "<scratchpad>{}</scratchpad>",
    "<think>First.</think>\n<inner_monologue>{}</inner_monologue>",
    "```thinking\n{}\n```\n",
    "Thinking...\n{}\n...done thinking.\n\n",
]
UNKNOWN_THINKING = [
    "<musing>{}</musing>",
    "<analysis>\n{}\n</analysis>\n",
    "[DENKEN]{}[/DENKEN]",
    '<details type="aside">{}</details>\n',
    "{}\n</grübeln>\n",
]
