"""A trace's stored records, with strings resolved and the codes of format/codes.h by name."""

import base64
import collections
import json
import re
import subprocess
from pathlib import Path
from types import SimpleNamespace

ROOT = Path(__file__).resolve().parents[2]


def read_codes():
    text = (ROOT / "preload/format/codes.h").read_text()
    text = re.sub(r"/\*.*?\*/", "", text, flags=re.S)
    codes = {name: i for i, name in enumerate(re.findall(r"X\((LOSS_\w+),", text))}
    for body in re.findall(r"enum \w+ \{([^#]*?)\};", text):
        for i, (name, shift) in enumerate(re.findall(r"([A-Z]\w+)(?: = 1 << (\d+))?", body)):
            codes[name] = 1 << int(shift) if shift else i
    return SimpleNamespace(**codes)


C = read_codes()


class Records:
    """`records.of("kernel")` lists the rows of a kind, each with its fields as attributes."""

    def __init__(self, dump_trace, path):
        self.rows = collections.defaultdict(list)
        strings = {}
        dumped = subprocess.run([dump_trace, path], check=True, stdout=subprocess.PIPE).stdout
        for kind, fields in map(json.loads, dumped.splitlines()):
            if kind == "chunk":
                strings = {0: None}
            if kind == "string":
                text = base64.b64decode(fields["text"]).decode(errors="replace")
                fields["text"] = strings[fields["id"]] = text
            row = {k.lstrip("$"): strings[v] if k[0] == "$" else v for k, v in fields.items()}
            if "duration_ns" in row:
                row["end_ns"] = row["start_ns"] + row["duration_ns"]
            self.rows[kind].append(SimpleNamespace(**row))
        self.is_complete = bool(self.rows["trailer"])

    def of(self, kind, /, **wanted):
        rows = self.rows[kind]
        return [row for row in rows if all(getattr(row, k) == v for k, v in wanted.items())]

    def by_id(self, kind):
        return {row.id: row for row in self.rows[kind]}

    def calls(self, name=None, **wanted):
        """The finished calls, in the order in which they began."""
        if name:
            wanted["name"] = name
        calls = [c for c in self.of("call", **wanted) if not c.flags & C.CALL_FLAG_UNFINISHED]
        return sorted(calls, key=lambda call: call.start_ns)

    def call(self, name=None, **wanted):
        (only,) = self.calls(name, **wanted)
        return only

    def launches(self, **wanted):
        return self.calls(kind=C.CALL_LAUNCH, **wanted)

    def notes(self):
        return " ".join({note.text for note in self.rows["note"]})

    def stream(self, call):
        return self.by_id("stream")[call.stream]

    def frames(self, frame_id):
        """A stack, innermost frame first."""
        frames, stack = self.by_id("frame"), []
        while frame_id:
            stack.append(frames[frame_id])
            frame_id = stack[-1].caller
        return stack

    def lost(self, kind=None):
        totals = {loss.kind: loss.count for loss in self.rows["loss"]}
        return sum(totals.values()) if kind is None else totals.get(kind, 0)

    def timing_states(self):
        changes = sorted({(row.since_ns, row.state) for row in self.rows["timing"]})
        return [state for _, state in changes]
