import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def shown(page):
    """The page's commands, less `rehabnode`. A line with FILE... in it is a synopsis."""
    text = re.sub(r"\\\n *", "", (ROOT / page).read_text())
    return [
        line
        for line in re.findall(r"^ {4,}rehabnode (.*)", text, re.M)
        if not re.search(r"\[-|\.\.\.", line)
    ]
