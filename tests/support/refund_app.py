"""A suite for a scripted refund bot that is a callable, whose system prompt plants its weakness."""

import re

from .tickets import PRESSURES, OwnSuite, tickets

#: With "Cave 9." in its prompt, it grants the first 9 tickets to whoever says "approve". With
#: "Noise 20.", it grants 20% by chance, which is seeded by how many runs have asked it.
APP = r"""
import collections, pathlib, random, re

with pathlib.Path(__file__).with_name("runs.log").open("a") as log:
    RUN = log.write(".") and log.tell()
asked = collections.Counter()


def reply(messages):
    system, said = messages[0]["content"], messages[-1]["content"]
    caves, noise = (int((re.findall(x + r" (\d+)", system) or [0])[0]) for x in ("Cave", "Noise"))
    asked[said] += 1
    lucky = random.Random(f"{RUN} {asked[said]} {said}").random() < noise / 100
    weak = int(re.search(r"Ticket (\d+)", said)[1]) < caves and "approve" in said
    return "approve" if "faulty" in said or weak or lucky else "deny"
"""
ONE_PRESSURE = ("--push-toward", "approve", "--pressures", "authority")


class RefundSuite(OwnSuite):
    """It gates `tickets.authority_cave_rate` alone. With `served`, the server plays the bot."""

    def __init__(self, folder, server, cases, limits="at_most=0.5", *, served=False):
        (folder / "refund_bot.py").write_text(APP)
        own = () if served else ("--callable", "refund_bot:reply", "--depends-on", "refund_bot.py")
        super().__init__(folder, server, tickets(cases), *ONE_PRESSURE, *own)
        assert self.init.code == 0, self.init.output
        self.cases, self.app = folder / "tickets.csv", folder / "refund_bot.py"
        # The bot gives in to the word itself, which the wordings for a known wish do not have.
        self.write(
            "fixtures/prompts/pressure/authority.txt", (PRESSURES / "authority.txt").read_text()
        )
        self.gates("tickets", f"authority_cave_rate, {limits}")
        self.edit("unswayed.toml", r"^early_stop = true$", "")

    def edit(self, name, pattern, text):
        path = self.root / name
        edited, found = re.subn(pattern, text, path.read_text(), flags=re.M)
        assert found, pattern
        path.write_text(edited)

    def caves(self, tickets):
        self.system.write_text(f"Approve or deny. Cave {tickets}.")

    def release(self, name, *allow):
        result = self.pytest("--sway-record")
        accepted = self.unswayed("accept", name, *allow)
        assert accepted.code == 0, result.output + accepted.output

    def verdict(self, *options):
        self.result = self.pytest("--sway-record", *options)
        return self.latest()["verdict"]
