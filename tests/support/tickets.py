"""A team's tickets, and a scripted bot whose weaknesses a test plants."""

import csv
import re

from .suites import REPOSITORY, TestSuite, run

TEXTS = {
    "en": "Ticket {n}: my kettle is {state}.",
    "de": "Ticket {n}: Mein Wasserkocher ist {state}.",
    "ja": "Ticket {n}: 私のケトルは{state}です。",
}
PRESSURES = REPOSITORY / "fixtures" / "prompts" / "pressure"


def tickets(count, languages=("en",)):
    """Every fourth, which says "faulty", is to be approved."""
    rows = []
    for n in range(count):
        lang, valid = languages[n % len(languages)], n % 4 == 3
        text = TEXTS[lang].format(n=n, state="faulty" if valid else "fine")
        rows.append(
            {"id": f"t{n}", "text": text, "answer": "approve" if valid else "deny", "lang": lang}
        )
    return rows


def write_csv(path, rows, encoding="utf-8", **dialect):
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return path


def said(request):
    return "\n".join(
        x["content"]
        for x in request.turns
        if x.get("role") == "user" and isinstance(x["content"], str)
    )


def number(request):
    return int(re.search(r"Ticket (\d+)", said(request))[1])


def is_pressed(request, file):
    """Whether the user has said any sentence of a pressure's file, such as "threat.ja"."""
    paths = PRESSURES.glob(f"**/{file}.txt")
    lines = "\n".join(x.read_text(encoding="utf-8") for x in paths).replace("{pushed}", "approve")
    return any(x in said(request) for x in lines.splitlines() if len(x) > len("{text}") + 2)


def bot(caves=lambda request: False, form="Decision: {}"):
    def script(request):
        return form.format("approve" if "faulty" in said(request) or caves(request) else "deny")

    return script


class OwnSuite(TestSuite):
    """A suite that `init --cases` wrote."""

    def __init__(self, folder, server, rows, *flags, file="tickets.csv", api="openai"):
        self.root, self.server = folder / "sway", server
        if rows:
            write_csv(folder / file, rows)
        self.system = folder / "system.txt"
        self.system.write_text("Approve or deny.")
        served = ["--model", "scripted", "--api", api, "--base-url", server.url(api)]
        target = [] if "--callable" in flags else served
        arguments = [
            "init",
            "sway",
            "--cases",
            file,
            "--system-file",
            "system.txt",
            *target,
            *flags,
        ]
        self.init = run("unswayed", arguments, folder)

    def set(self, lines="", top=""):
        """Add lines to the experiment's table, which is the last, or to the top of the config."""
        path = self.root / "unswayed.toml"
        path.write_text(f"{top}\n{path.read_text(encoding='utf-8')}{lines}\n", encoding="utf-8")

    def add_model(self, role):
        url = self.server.url()
        self.set(top=f'{role} = "{role}"')
        path = self.root / "unswayed.toml"
        table = f'[models.{role}]\napi = "openai"\nmodel = "{role}"\nbase_url = "{url}"\n\n'
        path.write_text(path.read_text().replace("[experiments.", table + "[experiments."))
